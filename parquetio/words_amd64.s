#include "textflag.h"
#include "go_asm.h"

#define STRETCH 512

// func matchWordsFast(out []byte, words []uint64, recent *recentPlaces, shapes *[9]wordShape) (written int)
//
// A stretch is looked up in one loop and written in another. In a single loop,
// the processor would make each lookup wait for the place of the write before it.
//
// SI the word, DI out, R11 the word before, R12 and R13 the limit and tail of the last element.
TEXT ·matchWordsFast(SB), 0, $1056-72
	MOVQ out_base+0(FP), DI
	MOVQ words_base+24(FP), SI
	ADDQ $(8*const_leadWords), SI
	MOVQ -8(SI), R11
	XORL R12, R12
	MOVQ $0, zero-8(SP)
	MOVQ $3, three-16(SP)

stretch:
	// CX is the word's index, and R10 the index at which the stretch ends.
	MOVQ    SI, CX
	SUBQ    words_base+24(FP), CX
	SHRQ    $3, CX
	LEAQ    STRETCH(CX), R10
	CMPQ    R10, words_len+32(FP)
	CMOVQGT words_len+32(FP), R10
	CMPQ    CX, R10
	JGE     end
	MOVQ    words_base+24(FP), R14
	MOVQ    recent+48(FP), R8
	MOVQ    $const_firstMixer, DX
	MOVQ    SP, R9
	MOVL    $1, R15

look:
	MOVQ    (R14)(CX*8), AX
	IMULQ   DX, AX
	SHRQ    $(64-const_recentBits), AX
	MOVL    CX, BX
	SUBW    (R8)(AX*2), BX
	MOVW    CX, (R8)(AX*2)
	ANDL    $(const_wordReach-1), BX
	CMOVLEQ R15, BX
	CMPL    BX, CX
	CMOVLCC R15, BX
	MOVW    BX, (R9)
	ADDQ    $2, R9
	INCQ    CX
	CMPQ    CX, R10
	JLT     look
	MOVQ    R9, R10
	MOVQ    SP, R9
	MOVQ    shapes+56(FP), R8

write:
	// CX becomes a copy of the candidate at DX, to stand at R14. It takes in the last copy if it can.
	MOVQ    (SI), AX
	MOVWLZX (R9), CX
	SHLL    $3, CX
	MOVQ    SI, DX
	SUBQ    CX, DX
	SHLL    $8, CX
	MOVQ    -8(DX), R14
	XORQ    R11, R14
	CMPQ    R14, R12
	SBBQ    R14, R14
	ANDL    R14, R13
	LEAL    (7<<2|const_copyLong)(CX)(R13*4), CX
	LEAQ    (DI)(R14*2), R14

	// BX becomes the low bytes and a copy of the high ones, and R15 its size.
	XORQ    AX, R11
	LZCNTQ  R11, R11
	ANDL    $~7, R11
	MOVQ    wordShape_limit(R8)(R11*4), R12
	MOVQ    wordShape_tail(R8)(R11*4), R13
	MOVQ    wordShape_size(R8)(R11*4), R15
	LEAQ    -1(R12), BX
	ANDQ    AX, BX
	SHLQ    $8, BX
	ORQ     wordShape_frame(R8)(R11*4), BX
	CMPQ    AX, (DX)
	CMOVQEQ CX, BX
	CMOVQEQ R14, DI
	CMOVQEQ zero-8(SP), R12
	CMOVQEQ three-16(SP), R15
	MOVQ    AX, 1(DI)
	MOVQ    BX, (DI)
	ADDQ    R15, DI
	MOVQ    AX, R11
	ADDQ    $8, SI
	ADDQ    $2, R9
	CMPQ    R9, R10
	JLT     write
	JMP     stretch

end:
	SUBQ out_base+0(FP), DI
	MOVQ DI, written+64(FP)
	RET
