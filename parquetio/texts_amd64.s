#include "textflag.h"
#include "go_asm.h"

// OPEN loads a textMove. SI is the source and R8 the last place in it at which a text may end,
// DI and R9 the same of the target, R10 the place there, R11 the text's index and R12 their count.
#define OPEN \
	MOVQ textMove_from(R15), SI      \
	MOVQ (textMove_from+16)(R15), R8 \
	SUBQ $const_textBlock, R8        \
	MOVQ textMove_to(R15), DI        \
	MOVQ (textMove_to+16)(R15), R9   \
	SUBQ $const_textBlock, R9        \
	MOVQ (textMove_to+8)(R15), R10   \
	MOVQ textMove_done(R15), R11     \
	MOVQ textMove_count(R15), R12

// MOVE copies the CX bytes at AX to the target's place, which goes on behind them.
#define MOVE \
	LEAQ    (R10)(CX*1), DX      \
	CMPQ    DX, R9               \
	JGT     done                 \
more:                            \
	VMOVDQU (SI)(AX*1), Y0       \
	VMOVDQU 32(SI)(AX*1), Y1     \
	VMOVDQU Y0, (DI)(R10*1)      \
	VMOVDQU Y1, 32(DI)(R10*1)    \
	ADDQ    $const_textBlock, AX \
	ADDQ    $const_textBlock, R10 \
	CMPQ    R10, DX              \
	JLT     more                 \
	MOVQ    DX, R10

#define CLOSE \
	INCQ R11                       \
	CMPQ R11, R12                  \
	JLT  text                      \
done:                              \
	MOVQ R10, (textMove_to+8)(R15) \
	MOVQ R11, textMove_done(R15)   \
	VZEROUPPER

// func pickTexts(m *textMove)
TEXT ·pickTexts(SB), NOSPLIT, $0-8
	MOVQ m+0(FP), R15
	OPEN
	MOVQ textMove_picks(R15), R13
	MOVQ textMove_offsets(R15), R14

text:
	MOVL (R13)(R11*4), BX
	INCQ BX
	CMPQ BX, (textMove_offsets+8)(R15)
	JGE  done
	MOVL -4(R14)(BX*4), AX
	MOVL (R14)(BX*4), CX
	CMPQ CX, R8
	JGT  done
	SUBL AX, CX
	MOVE
	MOVQ textMove_ends(R15), BX
	MOVL R10, (BX)(R11*4)
	CLOSE
	RET

// func readPlainTexts(m *textMove)
//
// R13 is the place in the source, which must end before R8 and its length.
TEXT ·readPlainTexts(SB), NOSPLIT, $0-8
	MOVQ    m+0(FP), R15
	OPEN
	MOVQ    textMove_read(R15), R13
	MOVQ    textMove_ends(R15), R14
	CMPQ    R8, (textMove_from+8)(R15)
	CMOVQGT (textMove_from+8)(R15), R8
	CMPQ    R13, R8
	JGT     done

text:
	MOVL (SI)(R13*1), CX
	LEAQ 4(R13), AX
	LEAQ (AX)(CX*1), BX
	CMPQ BX, R8
	JGT  done
	MOVE
	MOVQ BX, R13
	MOVL R10, (R14)(R11*4)
	CLOSE
	MOVQ R13, textMove_read(R15)
	RET

// func writePlainTexts(m *textMove)
//
// The length goes 4 bytes before DI's place, so that MOVE need not know of it.
TEXT ·writePlainTexts(SB), NOSPLIT, $0-8
	MOVQ m+0(FP), R15
	OPEN
	MOVQ textMove_offsets(R15), R14
	ADDQ $4, DI
	SUBQ $4, R9

text:
	MOVL (R14)(R11*4), AX
	MOVL 4(R14)(R11*4), CX
	CMPQ CX, R8
	JGT  done
	SUBL AX, CX
	MOVQ R10, BX
	MOVE
	MOVL CX, -4(DI)(BX*1)
	ADDQ $4, R10
	CLOSE
	RET

// func firstOutside(data []byte, offsets []int32, lo, hi uint64) int
TEXT ·firstOutside(SB), NOSPLIT, $0-72
	MOVQ data_base+0(FP), SI
	MOVQ data_len+8(FP), R8
	SUBQ $8, R8
	MOVQ offsets_base+24(FP), DI
	MOVQ offsets_len+32(FP), R12
	DECQ R12
	MOVQ lo+48(FP), R9
	MOVQ hi+56(FP), R10
	MOVL $8, R13
	XORL R11, R11

text:
	MOVL    (DI)(R11*4), AX
	MOVL    4(DI)(R11*4), CX
	CMPQ    AX, R8
	JGT     done
	SUBL    AX, CX
	CMPL    CX, R13
	CMOVLHI R13, CX
	SHLL    $3, CX
	BZHIQ   CX, (SI)(AX*1), AX
	BSWAPQ  AX
	CMPQ    AX, R9
	JLS     done
	CMPQ    AX, R10
	JCC     done
	INCQ    R11
	CMPQ    R11, R12
	JLT     text

done:
	MOVQ R11, ret+64(FP)
	RET
