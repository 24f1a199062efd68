#include "textflag.h"
#include "go_asm.h"

// func vectorNumbers(job *numberJob)
TEXT ·vectorNumbers(SB), NOSPLIT, $0-8
	MOVQ         job+0(FP), DI
	MOVQ         numberJob_text(DI), SI
	MOVQ         numberJob_bounds(DI), R8
	MOVQ         numberJob_records(DI), R9
	MOVQ         numberJob_out(DI), R10
	VPBROADCASTB numberJob_mark(DI), X8
	MOVQ         $0x30, AX
	VMOVQ        AX, X9
	VPBROADCASTB X9, X9
	MOVQ         $0x76, AX
	VMOVQ        AX, X10
	VPBROADCASTB X10, X10
	MOVQ         $0x010A, AX
	VMOVQ        AX, X11
	VPBROADCASTW X11, X11
	MOVQ         $0x00010064, AX
	VMOVQ        AX, X12
	VPBROADCASTD X12, X12
	MOVQ         $0x00012710, AX
	VMOVQ        AX, X13
	VPBROADCASTD X13, X13
	VPXOR        X14, X14, X14
	MOVQ         numberJob_rows(DI), R11
	MOVL         numberJob_traits(DI), R12

cell:
	MOVL (R9)(R11*8), AX
	MOVL (R8)(AX*4), BX   // the start
	MOVL 4(R8)(AX*4), CX
	SUBL BX, CX
	DECL CX               // the size
	JZ   empty
	XORL R13, R13         // 1 if negative
	CMPB (SI)(BX*1), $'-'
	SETEQ R13
	ADDL R13, BX
	SUBL R13, CX
	CMPL CX, $16
	JA   done

	// The only byte that is not a digit may be one mark.
	VMOVDQU   (SI)(BX*1), X0
	VPCMPEQB  X8, X0, X2
	VPXOR     X9, X0, X0
	VPADDUSB  X10, X0, X1
	VPMOVMSKB X1, AX
	VPMOVMSKB X2, DX
	BZHIL     CX, AX, AX
	BZHIL     CX, DX, DX
	XORL      AX, DX
	BLSRL     AX, R14
	ORL       R14, DX
	JNZ       done
	BTSL      CX, AX
	TZCNTL    AX, AX
	IMUL3L    $17, CX, CX
	ADDL      CX, AX
	SHLL      $5, AX
	LEAQ      ·numberForms(SB), DX
	ADDQ      DX, AX

	MOVL    numberForm_traits(AX), DX
	CMPB    (SI)(BX*1), $'0'
	CMOVLEQ numberForm_zeroTraits(AX), DX
	TESTL   DX, numberJob_refused(DI)
	JNZ     done
	ORL     DX, R12

	// Join the digits in twos, fours and eights.
	VPSHUFB    (AX), X0, X0
	VPMADDUBSW X11, X0, X0
	VPMADDWD   X12, X0, X0
	VPACKUSDW  X0, X0, X0
	VPMADDWD   X13, X0, X0
	VMOVQ      X0, BX
	MOVL       BX, CX
	SHRQ       $32, BX
	IMULQ      $100000000, CX
	ADDQ       CX, BX
	CMPB       numberJob_floats(DI), $0
	JEQ        integer
	VCVTSI2SDQ BX, X14, X0
	VDIVSD     numberForm_divisor(AX), X0, X0
	VMOVQ      X0, BX
	SHLQ       $63, R13
	ORQ        R13, BX

store:
	MOVQ BX, (R10)(R11*8)
	INCQ R11
	CMPQ R11, (numberJob_records+8)(DI)
	JB   cell

done:
	MOVQ R11, numberJob_rows(DI)
	MOVL R12, numberJob_traits(DI)
	RET

integer:
	NEGQ R13
	XORQ R13, BX
	SUBQ R13, BX
	JMP  store

empty:
	MOVQ (numberJob_nulls+8)(DI), AX
	CMPQ AX, (numberJob_nulls+16)(DI)
	JAE  done
	MOVQ numberJob_nulls(DI), DX
	MOVQ numberJob_firstRow(DI), CX
	ADDQ R11, CX
	MOVL CX, (DX)(AX*4)
	INCQ (numberJob_nulls+8)(DI)
	XORL BX, BX
	JMP  store
