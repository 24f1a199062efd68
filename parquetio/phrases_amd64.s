#include "textflag.h"
#include "go_asm.h"

// A stretch has at most half as many words as bytes. Each has a number in five
// lists on the stack, of which the first three change their meaning on the way.
#define STRETCH 2048
#define PLACES 0
#define BACKS 4224
#define MASKS 8448
#define COPYSTARTS 12672
#define SIZES 16896
#define LITERALSTARTS PLACES
#define COPIES BACKS
#define TAGS MASKS

// PLACE lists the next word of the block. Past the last, it writes what the next block overwrites.
#define PLACE(at) \
	TZCNTQ R10, AX  \
	BLSRQ  R10, R10 \
	ADDL   R9, AX   \
	MOVL   AX, at(R15)

#define SPREAD(number, to) \
	MOVL         $number, AX \
	VMOVD        AX, X0      \
	VPBROADCASTD X0, to

// LOG gives 127 more than the place of each number's highest bit.
#define LOG(y) \
	VCVTDQ2PS y, y \
	VPSRLD    $23, y, y

// COVERED puts in Y5 the greatest of Y15 and the ends in Y2 that come before each, and in Y6 that or its own.
#define COVERED \
	VPSLLQ     $32, Y2, Y5       \
	VPMAXSD    Y2, Y5, Y6        \
	VPSHUFD    $0x54, Y6, Y5     \
	VPMAXSD    Y5, Y6, Y6        \
	VPSHUFD    $0xFF, Y6, Y5     \
	VPERM2I128 $0x08, Y5, Y5, Y5 \
	VPMAXSD    Y5, Y6, Y6        \
	VPMAXSD    Y15, Y6, Y6       \
	VPERMD     Y6, Y14, Y5       \
	VPBLENDD   $1, Y15, Y5, Y5

// func matchPhrases(out, text *byte, size int, recent *recentPlaces) (written, covered int)
//
// The words of a stretch are found, looked up, measured and written in a loop each.
// In a single loop, the processor would spend most of its time waiting on the step before.
//
// SI text, DI out, R9 the block's place, R12 the end of the lists, R13 whether the
// block before ended within a word, Y15 the bytes covered so far.
TEXT ·matchPhrases(SB), 0, $21120-48
	MOVQ      out+0(FP), DI
	MOVQ      text+8(FP), SI
	MOVQ      recent+24(FP), R8
	MOVQ      $(const_firstMixer&~0xFFFFFF), R11 // hashes five bytes
	XORL      R9, R9
	XORL      R13, R13
	VPXOR     Y15, Y15, Y15
	MOVQ      $0x0605040302010000, AX
	VMOVQ     AX, X0
	VPMOVZXBD X0, Y14                            // moves each number on by one
	SPREAD(0x30303030, Y13)
	SPREAD(1, Y12)
	SPREAD(3, Y11)
	SPREAD(127, Y10)
	SPREAD(8, Y9)
	SPREAD(32, Y8)

stretch:
	LEAQ    STRETCH(R9), CX
	CMPQ    CX, size+16(FP)
	CMOVQGT size+16(FP), CX
	CMPQ    R9, CX
	JGE     end
	MOVQ    SP, R12
	SPREAD(0x60606060, Y7)

block:
	VPMAXUB   (SI)(R9*1), Y13, Y0
	VPMAXUB   32(SI)(R9*1), Y13, Y1
	VPCMPEQB  (SI)(R9*1), Y0, Y0
	VPCMPEQB  32(SI)(R9*1), Y1, Y1
	VPMOVMSKB Y0, AX
	VPMOVMSKB Y1, BX
	SHLQ      $32, BX
	ORQ       BX, AX                 // the bytes from '0' up
	LEAQ      (R13)(AX*2), BX
	MOVQ      AX, R13
	SHRQ      $63, R13
	ANDNQ     AX, BX, R10

	// Scripts without spaces have characters of three bytes, which each start a word.
	VMOVDQU   (SI)(R9*1), Y0
	VMOVDQU   32(SI)(R9*1), Y1
	VPSUBUSB  Y7, Y0, Y0
	VPSUBUSB  Y7, Y1, Y1
	VPMOVMSKB Y0, AX
	VPMOVMSKB Y1, BX
	SHLQ      $32, BX
	ORQ       BX, AX
	ORQ       AX, R10
	LEAQ      (R10)(R10*1), AX
	ANDNQ     R10, AX, R10           // no two are neighbours
	MOVQ      R12, R15
	POPCNTQ   R10, AX
	LEAQ      (R12)(AX*4), R12

list:
	PLACE(0)
	PLACE(4)
	PLACE(8)
	PLACE(12)
	PLACE(16)
	PLACE(20)
	PLACE(24)
	PLACE(28)
	PLACE(32)
	PLACE(36)
	PLACE(40)
	PLACE(44)
	PLACE(48)
	PLACE(52)
	ADDQ  $56, R15
	TESTQ R10, R10
	JNZ   list
	ADDQ  $64, R9
	CMPQ  R9, CX
	JLT   block

	CMPQ R12, SP
	JEQ  stretch
	MOVQ SP, R10

look:
	// A mask has a bit for each of 8 bytes before a word, and 24 from it on, that its candidate shares.
	MOVL      PLACES(R10), AX
	MOVQ      (SI)(AX*1), BX
	VMOVDQU   -8(SI)(AX*1), Y0
	IMULQ     R11, BX
	SHRQ      $(64-const_recentBits), BX
	MOVL      AX, DX
	SUBW      (R8)(BX*2), DX
	MOVW      AX, (R8)(BX*2)
	MOVWLZX   DX, DX
	MOVL      DX, BACKS(R10)
	SUBQ      DX, AX
	VPCMPEQB  -8(SI)(AX*1), Y0, Y0
	VPMOVMSKB Y0, BX
	MOVL      BX, MASKS(R10)
	ADDQ      $4, R10
	CMPQ      R10, R12
	JLT       look
	VPXOR     Y0, Y0, Y0
	VMOVDQU   Y0, BACKS(R12)
	MOVQ      SP, R10

measure:
	// The matches of eight words start at Y1 and end at Y2, and lie Y3 back.
	VMOVDQU PLACES(R10), Y0
	VMOVDQU BACKS(R10), Y3
	VMOVDQU MASKS(R10), Y1
	VPSUBD  Y10, Y0, Y0
	VPSRLD  $8, Y1, Y2
	VPADDD  Y12, Y2, Y4
	VPANDN  Y4, Y2, Y2
	LOG(Y2)
	VPADDD  Y0, Y2, Y2
	VPADDD  Y10, Y10, Y4
	VPOR    Y12, Y4, Y4
	VPANDN  Y4, Y1, Y1
	VPADDD  Y1, Y1, Y1
	VPOR    Y12, Y1, Y1
	LOG(Y1)
	VPADDD  Y0, Y1, Y1
	VPSUBD  Y9, Y1, Y1

	// A match is dropped if it is shorter than four, or adds less than that to those before.
	// Dropping only lengthens the others, so two rounds settle it. Y7 marks those that stay.
	VPSIGND  Y3, Y2, Y2
	VPSUBD   Y1, Y2, Y7
	VPCMPGTD Y11, Y7, Y7
	VPAND    Y7, Y2, Y2
	COVERED
	VPSUBD   Y5, Y2, Y7
	VPCMPGTD Y11, Y7, Y7
	VPAND    Y7, Y2, Y2
	COVERED
	VPERMQ   $0xFF, Y6, Y6
	VPSHUFD  $0xFF, Y6, Y15
	VMOVDQU  Y5, LITERALSTARTS(R10)
	VPMAXSD  Y5, Y1, Y1
	VPSUBD   Y1, Y2, Y2
	VPSUBD   Y5, Y1, Y1
	VPAND    Y7, Y1, Y1

	// The literal of Y1 bytes has no tag if it is empty, and one of five bytes if it is above 32.
	VPSUBD   Y12, Y1, Y0
	VPSLLD   $2, Y0, Y0
	VMOVDQU  Y0, TAGS(R10)
	VPMINSD  Y12, Y1, Y0
	VPCMPGTD Y8, Y1, Y4
	VPSLLD   $2, Y4, Y4
	VPADDD   Y0, Y1, Y1
	VPSUBD   Y4, Y1, Y1
	VMOVDQU  Y1, COPYSTARTS(R10)

	// The copy of Y2 bytes takes three, or two if it is shorter than 12 and nearer than 2048.
	VPSUBD    Y11, Y2, Y2
	VPSUBD    Y12, Y2, Y2
	VPSRLD    $8, Y3, Y4
	VPOR      Y2, Y4, Y5
	VPCMPGTD  Y5, Y9, Y5
	VPSLLD    $8, Y3, Y3
	VPSLLD    $2, Y2, Y2
	VPADDD    Y3, Y2, Y2
	VPADDD    Y12, Y2, Y2
	VPSLLD    $5, Y4, Y4
	VPSLLD    $2, Y11, Y0
	VPOR      Y12, Y0, Y0
	VPBLENDVB Y5, Y4, Y0, Y0
	VPADDD    Y0, Y2, Y2
	VMOVDQU   Y2, COPIES(R10)
	VPADDD    Y11, Y1, Y1
	VPADDD    Y5, Y1, Y1
	VPAND     Y7, Y1, Y1
	VMOVDQU   Y1, SIZES(R10)
	ADDQ      $32, R10
	CMPQ      R10, R12
	JLT       measure
	MOVQ      SP, R10

write:
	// A dropped match has no size, so the next overwrites it.
	MOVL    LITERALSTARTS(R10), AX
	MOVL    TAGS(R10), BX
	CMPL    BX, $(31<<2)
	JGT     longLiteral
	MOVB    BX, (DI)
	VMOVDQU (SI)(AX*1), Y0
	VMOVDQU Y0, 1(DI)

copy:
	MOVL COPYSTARTS(R10), CX
	MOVL COPIES(R10), BX
	MOVL BX, (DI)(CX*1)
	MOVL SIZES(R10), CX
	ADDQ CX, DI
	ADDQ $4, R10
	CMPQ R10, R12
	JLT  write
	JMP  stretch

longLiteral:
	SHRL $2, BX
	MOVB $(63<<2), (DI)
	MOVL BX, 1(DI)
	ADDQ SI, AX
	XORL CX, CX

more:
	VMOVDQU (AX)(CX*1), Y0
	VMOVDQU Y0, 5(DI)(CX*1)
	ADDQ    $32, CX
	CMPQ    CX, BX
	JLE     more
	JMP     copy

end:
	SUBQ  out+0(FP), DI
	MOVQ  DI, written+32(FP)
	VMOVD X15, AX
	MOVQ  AX, covered+40(FP)
	VZEROUPPER
	RET
