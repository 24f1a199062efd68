#include "textflag.h"
#include "go_asm.h"

// COPY moves 64 bytes from BX to DX, and leaves a bit in AX for each quote among them.
#define COPY \
	VMOVDQU   (BX), Y0   \
	VMOVDQU   32(BX), Y1 \
	VMOVDQU   Y0, (DX)   \
	VMOVDQU   Y1, 32(DX) \
	VPCMPEQB  Y8, Y0, Y0 \
	VPCMPEQB  Y8, Y1, Y1 \
	VPMOVMSKB Y0, AX     \
	VPMOVMSKB Y1, R15    \
	SHLQ      $32, R15   \
	ORQ       R15, AX

// func copyTexts(job *textJob)
TEXT ·copyTexts(SB), NOSPLIT, $0-8
	MOVQ         job+0(FP), DI
	MOVQ         textJob_bounds(DI), R8
	MOVQ         textJob_records(DI), R9
	MOVQ         textJob_offsets(DI), R10
	MOVQ         (textJob_out+8)(DI), R12
	MOVQ         (textJob_nulls+8)(DI), R14
	VPBROADCASTB textJob_quote(DI), Y8
	XORL         R11, R11 // the row

cell:
	MOVL (R9)(R11*8), AX
	MOVL (R8)(AX*4), BX
	MOVL 4(R8)(AX*4), SI
	SUBL BX, SI           // the size with the delimiter
	ADDQ textJob_text(DI), BX

	// A quote at the start must have another at the end, and both come off.
	MOVBLZX textJob_quote(DI), AX
	XORL    R13, R13
	CMPB    (BX), AX
	SETEQ   R13
	LEAQ    -1(SI), CX
	SUBQ    R13, CX
	SUBQ    R13, CX
	JS      done
	ADDQ    R13, BX
	XORB    (BX)(CX*1), AX
	IMULL   R13, AX
	TESTL   AX, AX
	JNZ     done

	LEAQ 64(R12)(CX*1), R13
	CMPQ R13, (textJob_out+16)(DI)
	JA   done
	MOVQ textJob_out(DI), DX
	ADDQ R12, DX
	CMPQ CX, $64
	JA   long

last:
	COPY
	BZHIQ CX, AX, AX
	JNZ   done
	LEAQ  -64(R13), R12
	MOVL  R12, (R10)(R11*4)

	// Every row is written as the next null, but only an empty cell counts.
	MOVQ textJob_firstRow(DI), AX
	ADDQ R11, AX
	MOVQ textJob_nulls(DI), DX
	MOVL AX, (DX)(R14*4)
	CMPL SI, $2
	ADCQ $0, R14
	INCQ R11
	CMPQ R11, (textJob_records+8)(DI)
	JB   cell

done:
	MOVQ R11, textJob_rows(DI)
	MOVQ R12, (textJob_out+8)(DI)
	MOVQ R14, (textJob_nulls+8)(DI)
	VZEROUPPER
	RET

long:
	COPY
	JNZ  done
	ADDQ $64, BX
	ADDQ $64, DX
	SUBQ $64, CX
	CMPQ CX, $64
	JA   long
	JMP  last
