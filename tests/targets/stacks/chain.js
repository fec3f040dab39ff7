// Spins at the end of a chain of calls. Run with inlining off, each has a frame.
"use strict";

function spin(rounds) {
    let sum = 0;
    for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) | 0;
    return sum;
}

function middle(rounds) {
    return spin(rounds) + 1;
}

function outer(rounds) {
    return middle(rounds) + 1;
}

// Until they are compiled, all three are the interpreter's one function.
for (let i = 0; i < 300000; i++) outer(10);
console.log("ready");
// Seldom round this loop, or it would be compiled too, in the middle of a test.
for (;;) outer(2000000000);
