#include "textflag.h"

// MASK compares the 64 bytes in Y0 and Y1 with a wanted byte, and stores the bits.
#define MASK(want, at) \
	VPCMPEQB  Y0, want, Y2 \
	VPCMPEQB  Y1, want, Y3 \
	VPMOVMSKB Y2, AX       \
	VPMOVMSKB Y3, BX       \
	SHLQ      $32, BX      \
	ORQ       BX, AX       \
	MOVQ      AX, at(DI)

// func vectorMasks(blocks []block, text []byte, want *wanted)
TEXT ·vectorMasks(SB), NOSPLIT, $0-56
	MOVQ         blocks_base+0(FP), DI
	MOVQ         blocks_len+8(FP), CX
	MOVQ         text_base+24(FP), SI
	MOVQ         want+48(FP), DX
	VPBROADCASTB 0(DX), Y4
	VPBROADCASTB 1(DX), Y5
	VPBROADCASTB 2(DX), Y6
	VPBROADCASTB 3(DX), Y7
	VPBROADCASTB 4(DX), Y8

next:
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	MASK(Y4, 0)
	MASK(Y5, 8)
	VPOR    Y8, Y0, Y0
	VPOR    Y8, Y1, Y1
	MASK(Y6, 16)
	MASK(Y7, 24)
	ADDQ    $64, SI
	ADDQ    $32, DI
	DECQ    CX
	JNZ     next
	VZEROUPPER
	RET
