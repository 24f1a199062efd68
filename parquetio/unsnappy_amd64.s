#include "textflag.h"
#include "go_asm.h"

// func expandElements(out, elements []byte, tags *[256]snappyTag) bool
//
// SI the element and R9 their end, DI out between R10 and R11, AX the tag, R13 the length.
TEXT ·expandElements(SB), NOSPLIT, $0-57
	MOVQ out_base+0(FP), DI
	MOVQ DI, R10
	MOVQ out_len+8(FP), R11
	ADDQ DI, R11
	MOVQ elements_base+24(FP), SI
	MOVQ elements_len+32(FP), R9
	ADDQ SI, R9
	MOVQ tags+48(FP), R8

restart:
	MOVBLZX (SI), AX
	JMP     more

element:
	// DX is the distance of a copy, and R12 its source. A literal has none.
	LEAL    (AX)(AX*1), R14
	MOVWLZX 1(SI), DX
	ANDL    snappyTag_mask(R8)(R14*8), DX
	ORL     snappyTag_high(R8)(R14*8), DX
	MOVL    snappyTag_length(R8)(R14*8), R13
	MOVQ    DI, R12
	SUBQ    DX, R12
	CMPQ    R12, R10
	JLT     fail
	CMPL    DX, snappyTag_nearest(R8)(R14*8)
	JCS     unusual

	// The next tag is read from both places where it may be, before it is known which.
	MOVL    AX, BX
	SHRL    $2, BX
	LEAQ    1(SI), R15
	MOVBLZX 2(SI)(BX*1), R14
	LEAQ    2(SI)(BX*1), BX
	ANDL    $3, AX
	LEAQ    1(SI)(AX*1), CX
	MOVBLZX 1(SI)(AX*1), AX
	CMOVLEQ R14, AX
	CMOVQEQ BX, CX
	CMOVQEQ R15, R12
	VMOVDQU (R12), Y0
	VMOVDQU Y0, (DI)
	ADDQ    R13, DI
	MOVQ    CX, SI

more:
	CMPQ DI, R11
	JCC  end
	CMPQ SI, R9
	JCS  element

end:
	XORQ  R11, DI
	XORQ  R9, SI
	ORQ   SI, DI
	SETEQ ret+56(FP)
	VZEROUPPER
	RET

unusual:
	ANDL  $3, AX
	JZ    literal
	CMPL  AX, $const_copyLong
	JLS   copy
	MOVL  1(SI), DX              // the farthest copies have four bytes of distance
	INCL  AX
	SUBQ  DX, R12
	CMPQ  R12, R10
	JLT   fail

copy:
	TESTL DX, DX
	JZ    fail
	LEAQ  1(SI)(AX*1), SI
	ADDQ  DI, R13

repeat:
	// A near copy repeats itself, so each move doubles what the next may take.
	MOVQ    DI, DX
	SUBQ    R12, DX
	CMPQ    DX, $32
	JGE     move
	VMOVDQU (R12), Y0
	VMOVDQU Y0, (DI)
	ADDQ    DX, DI
	CMPQ    DI, R13
	JLT     repeat
	JMP     moved

literal:
	// Lengths above 60 follow the tag, in one to four bytes.
	LEAQ  1(SI), R12
	LEAL  -60(R13), CX
	TESTL CX, CX
	JLE   measured
	ADDQ  CX, R12
	SHLL  $3, CX
	BZHIL CX, 1(SI), R13
	INCQ  R13

measured:
	LEAQ (R12)(R13*1), SI
	ADDQ DI, R13
	CMPQ SI, R9
	JHI  fail
	CMPQ R13, R11
	JHI  fail

move:
	VMOVDQU (R12), Y0
	VMOVDQU Y0, (DI)
	ADDQ    $32, R12
	ADDQ    $32, DI
	CMPQ    DI, R13
	JLT     move

moved:
	MOVQ R13, DI
	JMP  restart

fail:
	MOVB $0, ret+56(FP)
	VZEROUPPER
	RET
