#include "textflag.h"
#include "go_asm.h"

#define SPREAD(number, to) \
	MOVL         $number, AX \
	VMOVD        AX, X0      \
	VPBROADCASTD X0, to

// func longNumbers(job *longJob)
TEXT ·longNumbers(SB), NOSPLIT, $0-8
	MOVQ         job+0(FP), DI
	MOVQ         longJob_text(DI), SI
	MOVQ         longJob_bounds(DI), R8
	MOVQ         longJob_records(DI), R9
	MOVQ         longJob_digits(DI), R10
	LEAQ         ·lastBytes(SB), R14
	VPBROADCASTB longJob_mark(DI), Y8
	SPREAD(0x30303030, Y9)
	SPREAD(0x09090909, Y10)
	SPREAD(0x010A010A, Y11)
	SPREAD(0x00010064, Y12)
	SPREAD(0x00012710, Y13)
	XORL         R11, R11 // the row

cell:
	// The digits and the mark go from BX up to DX, and are CX in number. R13 is the sign.
	MOVL  (R9)(R11*8), AX
	MOVL  (R8)(AX*4), BX
	MOVL  4(R8)(AX*4), DX
	DECL  DX
	MOVL  $const_emptyCell, R12
	CMPL  BX, DX
	JEQ   next
	XORL  R13, R13
	CMPB  (SI)(BX*1), $'-'
	SETEQ R13
	ADDL  R13, BX
	MOVL  DX, CX
	SUBL  BX, CX
	CMPL  CX, $32
	JHI   done
	CMPL  DX, $32
	JLS   done

	// R12 digits follow the last mark, and CX come before it. There must be some of each, and no padding zero.
	VMOVDQU   -32(SI)(DX*1), Y0
	VPCMPEQB  Y8, Y0, Y1
	VPMOVMSKB Y1, R12
	LZCNTL    R12, R12
	JEQ       done
	CMPL      R12, $3
	JEQ       done
	VMOVDQU   -1(R14)(CX*1), Y3
	SUBL      R12, CX
	SUBL      $2, CX
	JLT       done
	MOVBLZX   (SI)(BX*1), AX
	XORL      $'0', AX
	CMPL      AX, $1
	SBBL      AX, AX
	TESTL     AX, CX
	JNZ       done

	// Those before the mark move up over it.
	VMOVDQU   (R14)(R12*1), Y2
	VMOVDQU   -33(SI)(DX*1), Y1
	VPBLENDVB Y2, Y0, Y1, Y0
	VPSUBB    Y9, Y0, Y0
	VPAND     Y3, Y0, Y0
	VPSUBUSB  Y10, Y0, Y1
	VPTEST    Y1, Y1
	JNZ       done

	// Four numbers of eight digits, of which the first two must leave the whole within 64 bits.
	VPMADDUBSW   Y11, Y0, Y0
	VPMADDWD     Y12, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPACKUSDW    X1, X0, X0
	VPMADDWD     X13, X0, X0
	VMOVQ        X0, AX
	VPEXTRQ      $1, X0, BX
	RORQ         $32, AX
	CMPQ         AX, $1844
	JCC          done
	MOVL         BX, CX
	SHRQ         $32, BX
	IMULQ        $100000000, AX
	ADDQ         CX, AX
	IMULQ        $100000000, AX
	ADDQ         BX, AX
	MOVQ         AX, (R10)(R11*8)
	SHLL         $7, R13
	ORL          R13, R12

next:
	MOVB R12, longJob_shapes(DI)(R11*1)
	INCQ R11
	CMPQ R11, (longJob_records+8)(DI)
	JB   cell

done:
	MOVQ R11, longJob_rows(DI)
	VZEROUPPER
	RET
