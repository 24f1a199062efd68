#include "textflag.h"
#include "go_asm.h"

// OPEN loads the slots into R8, the keys into R9, and what SLOT needs.
#define OPEN \
	MOVQ d+0(FP), AX               \
	MOVQ dictionary_slots(AX), R8  \
	MOVQ dictionary_keys(AX), R9   \
	MOVQ dictionary_shift(AX), R14 \
	MOVQ seed+8(FP), R10           \
	MOVQ $const_firstMixer, R11    \
	MOVQ $const_secondMixer, R12

// SLOT is slotOf, from AX to BX.
#define SLOT \
	MOVQ  AX, DX      \
	XORQ  R10, DX     \
	MULXQ R11, BX, DX \
	XORQ  DX, BX      \
	IMULQ R12, BX     \
	SHRXQ R14, BX, BX

// GUESS looks up the number in AX, and shifts a bit into R13 that is set for a miss.
#define GUESS \
	SLOT                   \
	MOVWLZX (R8)(BX*2), BX \
	SUBL    $1, BX         \
	ADCL    $0, BX         \
	MOVL    BX, (DI)(CX*4) \
	XORQ    (R9)(BX*8), AX \
	NEGQ    AX             \
	ADCQ    R13, R13       \
	SUBQ    $1, CX

// func guessFast(d *dictionary, seed uint64, numbers *byte, width int, out []int32) (misses uint64)
TEXT ·guessFast(SB), NOSPLIT, $0-64
	OPEN
	MOVQ numbers+16(FP), SI
	MOVQ out_base+32(FP), DI
	MOVQ out_len+40(FP), CX
	DECQ CX
	XORL R13, R13
	CMPQ width+24(FP), $4
	JEQ  narrow

wide:
	MOVQ (SI)(CX*8), AX
	GUESS
	JCC  wide
	MOVQ R13, misses+56(FP)
	RET

narrow:
	MOVL (SI)(CX*4), AX
	GUESS
	JCC  narrow
	MOVQ R13, misses+56(FP)
	RET

// func findShortTexts(d *dictionary, seed uint64, data []byte, offsets, out []int32) (done int)
//
// SI data, DI the value's index, R13 offsets, R15 the tail.
TEXT ·findShortTexts(SB), NOSPLIT, $24-96
	OPEN
	MOVQ dictionary_tails(AX), BX
	MOVQ BX, tails-8(SP)
	MOVQ (dictionary_slots+8)(AX), BX
	DECQ BX
	MOVQ BX, lastSlot-16(SP)
	MOVQ data_len+24(FP), BX
	SUBQ $16, BX
	MOVQ BX, lastStart-24(SP)
	MOVQ data_base+16(FP), SI
	MOVQ offsets_base+40(FP), R13
	XORL DI, DI

text:
	MOVL  (R13)(DI*4), AX
	MOVL  4(R13)(DI*4), CX
	SUBL  AX, CX
	CMPL  CX, $const_shortText
	JHI   done
	CMPQ  AX, lastStart-24(SP)
	JGT   done
	SHLL  $3, CX
	BZHIQ CX, (SI)(AX*1), BX
	XORL  DX, DX
	MOVL  CX, R15
	SUBL  $64, R15
	CMOVLCC R15, DX
	BZHIQ DX, 8(SI)(AX*1), R15
	SHLQ  $53, CX
	ORQ   CX, R15
	MOVQ  R15, AX
	IMULQ R10, AX
	XORQ  BX, AX
	SLOT

probe:
	MOVWLZX (R8)(BX*2), CX
	SUBL    $1, CX
	JCS     done
	CMPQ    AX, (R9)(CX*8)
	JNE     other
	MOVQ    tails-8(SP), DX
	CMPQ    R15, (DX)(CX*8)
	JNE     other
	MOVQ    out_base+64(FP), DX
	MOVL    CX, (DX)(DI*4)
	INCQ    DI
	CMPQ    DI, out_len+72(FP)
	JLT     text

done:
	MOVQ DI, done+88(FP)
	RET

other:
	INCQ BX
	ANDQ lastSlot-16(SP), BX
	JMP  probe
