#include "textflag.h"
#include "go_asm.h"

// FOUR defines a constant in each 64-bit lane.
#define FOUR(name, value) \
	DATA name<>+0(SB)/8, value  \
	DATA name<>+8(SB)/8, value  \
	DATA name<>+16(SB)/8, value \
	DATA name<>+24(SB)/8, value \
	GLOBL name<>(SB), RODATA|NOPTR, $32

FOUR(three, $3)
FOUR(eight, $8)
FOUR(twentyFive, $25)
FOUR(sixtyFour, $64)
FOUR(seventyTwo, $72)
FOUR(firstByte, $0xFF)
FOUR(minus, $0x2D)
FOUR(ones, $0x0101010101010101)
FOUR(zeroes, $0x3030303030303030)
FOUR(aboveNine, $0x7676767676767676)
FOUR(highs, $0x8080808080808080)
FOUR(tens, $0x010A010A010A010A)
FOUR(hundreds, $0x0001006400010064)
FOUR(myriad, $10000)
FOUR(twoTo52, $0x4330000000000000)

// GATHER loads 8 bytes for each lane, at the indexes in AX, BX, CX and DX.
#define GATHER(base, scale, X, Y) \
	VMOVQ       (base)(AX*scale), X          \
	VPINSRQ     $1, (base)(BX*scale), X, X   \
	VMOVQ       (base)(CX*scale), X7         \
	VPINSRQ     $1, (base)(DX*scale), X7, X7 \
	VINSERTI128 $1, X7, Y, Y

// JOIN turns the eight digits of each lane of Y0 into their value.
#define JOIN \
	VPMADDUBSW tens<>(SB), Y0, Y0     \
	VPMADDWD   hundreds<>(SB), Y0, Y0 \
	VPSRLQ     $32, Y0, Y7            \
	VPMULUDQ   myriad<>(SB), Y0, Y0   \
	VPADDQ     Y7, Y0, Y0

// IF_REFUSED fills Y with ones if the job refuses a trait.
#define IF_REFUSED(trait, X, Y) \
	MOVL         numberJob_refused(DI), AX \
	ANDL         $trait, AX                \
	NEGQ         AX                        \
	SARQ         $63, AX                   \
	VMOVQ        AX, X                     \
	VPBROADCASTQ X, Y

// func shortNumbers(job *numberJob)
//
// Lengths are in bits. Any high bit of a byte of Y5 marks a cell as not plain.
TEXT ·shortNumbers(SB), NOSPLIT, $0-8
	MOVQ job+0(FP), DI
	MOVQ numberJob_text(DI), SI
	MOVQ numberJob_bounds(DI), R8
	MOVQ numberJob_records(DI), R9
	MOVQ numberJob_out(DI), R10
	MOVQ numberJob_nulls(DI), R13
	MOVQ (numberJob_nulls+8)(DI), R14
	MOVQ (numberJob_records+8)(DI), R12
	ANDQ $~3, R12
	XORL R11, R11 // the row

	VPBROADCASTB numberJob_mark(DI), Y14
	VPXOR        zeroes<>(SB), Y14, Y14
	IF_REFUSED(const_readsBothWays, X13, Y13)
	VPXOR        Y12, Y12, Y12 // marks that can only be decimal
	VPXOR        Y11, Y11, Y11
	VPBROADCASTD numberJob_firstRow(DI), X10
	JMP          next

cells:
	MOVL (R9)(R11*8), AX
	MOVL 8(R9)(R11*8), BX
	MOVL 16(R9)(R11*8), CX
	MOVL 24(R9)(R11*8), DX
	GATHER(R8, 4, X1, Y1)
	MOVL (R8)(AX*4), AX
	MOVL (R8)(BX*4), BX
	MOVL (R8)(CX*4), CX
	MOVL (R8)(DX*4), DX
	GATHER(SI, 1, X0, Y0)

	// Y1 is what the cell leaves of its lane, which is negative if it is too long.
	VPSRLQ   $32, Y1, Y2
	VPSUBD   Y1, Y2, Y1
	VPMULUDQ eight<>(SB), Y1, Y1
	VMOVDQU  seventyTwo<>(SB), Y2
	VPSUBQ   Y1, Y2, Y5
	VPCMPEQQ sixtyFour<>(SB), Y5, Y3 // empty

	// Take off the sign, and move the digits to the lane's end.
	VPAND    firstByte<>(SB), Y0, Y2
	VPCMPEQQ minus<>(SB), Y2, Y2
	VPANDN   Y2, Y3, Y2              // negative
	VPAND    eight<>(SB), Y2, Y7
	VPXOR    zeroes<>(SB), Y0, Y0
	VPSRLVQ  Y7, Y0, Y0
	VPADDQ   Y7, Y5, Y1
	VPAND    firstByte<>(SB), Y0, Y4
	VPCMPEQQ Y11, Y4, Y4             // starts with 0
	VPSLLVQ  Y1, Y0, Y0
	VMOVDQU  sixtyFour<>(SB), Y7
	VPSUBQ   Y1, Y7, Y1              // the length before any mark
	CMPB     numberJob_floats(DI), $0
	JEQ      check

	// Take out the mark, of which there may be one, and not at the end.
	VPCMPEQB Y14, Y0, Y6
	VPANDN   Y0, Y6, Y0
	VPCMPGTQ Y6, Y11, Y7
	VPOR     Y7, Y5, Y5
	VPCMPEQQ Y11, Y6, Y9             // has no mark
	VPCMPEQQ Y7, Y7, Y7
	VPAND    highs<>(SB), Y6, Y8
	VPADDQ   Y7, Y8, Y8              // the bits before the first mark
	VPAND    Y6, Y8, Y7
	VPOR     Y7, Y5, Y5
	VPOR     Y8, Y6, Y6
	VPANDN   Y8, Y9, Y8
	VPAND    Y0, Y8, Y8
	VPXOR    Y8, Y0, Y0
	VPSLLQ   $8, Y8, Y8
	VPOR     Y8, Y0, Y0
	VPANDN   ones<>(SB), Y6, Y6
	VPSADBW  Y11, Y6, Y6             // the number of places
	VPADDQ   Y9, Y6, Y7
	VPSLLQ   $3, Y7, Y7
	VPSUBQ   Y7, Y1, Y1
	VPSUBQ   eight<>(SB), Y1, Y1

	// Three places after at most three digits read both ways.
	VPCMPEQQ three<>(SB), Y6, Y8
	VMOVDQU  twentyFive<>(SB), Y7
	VPCMPGTQ Y1, Y7, Y7
	VPAND    Y7, Y8, Y8
	VPANDN   Y8, Y4, Y8
	VPOR     Y8, Y9, Y9
	VPAND    Y13, Y8, Y8
	VPOR     Y8, Y5, Y5

check:
	// There are only digits, at least one before the mark, and no padding zero.
	VPADDUSB aboveNine<>(SB), Y0, Y7
	VPOR     Y7, Y5, Y5
	VPCMPEQQ Y11, Y1, Y7
	VPANDN   Y7, Y3, Y7
	VPOR     Y7, Y5, Y5
	VPCMPGTQ eight<>(SB), Y1, Y7
	VPAND    Y4, Y7, Y7
	VPOR     Y7, Y5, Y5
	VPTEST   highs<>(SB), Y5
	JNZ      done

	// List the empty cells as null, if there is room for nulls at all.
	VMOVMSKPD Y3, AX
	TESTQ     R13, R13
	JZ        required
	POPCNTL   AX, BX
	SHLL      $4, AX
	LEAQ      ·setLanes(SB), CX
	VMOVD     R11, X7
	VPBROADCASTD X7, X7
	VPADDD    X10, X7, X7
	VPADDD    (CX)(AX*1), X7, X7
	VMOVDQU   X7, (R13)(R14*4)
	ADDQ      BX, R14

convert:
	JOIN
	CMPB numberJob_floats(DI), $0
	JEQ  integers

	// A small integer is the low bits of the double that is 2^52 more.
	VMOVDQU  twoTo52<>(SB), Y7
	VPERMD   ·powersOfTen(SB), Y6, Y6
	VPBLENDD $0xAA, Y7, Y6, Y6
	VPOR     Y7, Y0, Y0
	VSUBPD   Y7, Y6, Y6
	VSUBPD   Y7, Y0, Y0
	VDIVPD   Y6, Y0, Y0
	VPSLLQ   $63, Y2, Y2
	VPOR     Y2, Y0, Y0
	VPANDN   Y7, Y9, Y9
	VPOR     Y9, Y12, Y12

store:
	VMOVDQU Y0, (R10)(R11*8)
	ADDQ    $4, R11

next:
	CMPQ R11, R12
	JB   cells

done:
	MOVQ   R11, numberJob_rows(DI)
	MOVQ   R14, (numberJob_nulls+8)(DI)
	VPTEST Y12, Y12
	JZ     return
	MOVL   $const_showsMark, numberJob_traits(DI)

return:
	VZEROUPPER
	RET

integers:
	VPXOR  Y2, Y0, Y0
	VPSUBQ Y2, Y0, Y0
	JMP    store

required:
	TESTL AX, AX
	JZ    convert
	JMP   done
