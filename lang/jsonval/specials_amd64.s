//go:build !purego

#include "textflag.h"

// Three rows of 16 bytes: quotes, backslashes, and the highest control character.
DATA rows<>+0(SB)/8, $0x2222222222222222
DATA rows<>+8(SB)/8, $0x2222222222222222
DATA rows<>+16(SB)/8, $0x5c5c5c5c5c5c5c5c
DATA rows<>+24(SB)/8, $0x5c5c5c5c5c5c5c5c
DATA rows<>+32(SB)/8, $0x1f1f1f1f1f1f1f1f
DATA rows<>+40(SB)/8, $0x1f1f1f1f1f1f1f1f
GLOBL rows<>(SB), RODATA|NOPTR, $48

// ADD_SPECIALS sets the bits of AX for the 16 bytes at an offset. A byte is a control character if it equals the
// minimum of itself and the highest one.
#define ADD_SPECIALS(offset) \
	MOVOU    offset(SI), X0; \
	MOVO     X0, X1;         \
	MOVO     X0, X2;         \
	PMINUB   X6, X2;         \
	PCMPEQB  X0, X2;         \
	PCMPEQB  X4, X0;         \
	PCMPEQB  X5, X1;         \
	POR      X1, X0;         \
	POR      X2, X0;         \
	PMOVMSKB X0, BX;         \
	SHLQ     $offset, BX;    \
	ORQ      BX, AX

// func specialsIn(in *[128]byte) uint64
TEXT ·specialsIn(SB), NOSPLIT, $0-16
	MOVQ  in+0(FP), SI
	MOVOU rows<>+0(SB), X4
	MOVOU rows<>+16(SB), X5
	MOVOU rows<>+32(SB), X6
	XORQ  AX, AX
	ADD_SPECIALS(0)
	ADD_SPECIALS(16)
	ADD_SPECIALS(32)
	ADD_SPECIALS(48)
	MOVQ  AX, ret+8(FP)
	RET
