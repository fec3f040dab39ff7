// An event loop that is always busy with short jobs. Each line of input blocks it for 300 ms.
const { execFileSync } = require("child_process");
const readline = require("readline");

function work() {
  for (const end = performance.now() + 0.2; performance.now() < end; );
  setTimeout(work, Math.random() < 0.1 ? 1 : 0);
}

readline.createInterface({ input: process.stdin }).on("line", () => {
  const began = performance.now();
  execFileSync("sleep", ["0.3"]);
  console.log((performance.now() - began) / 1000);
});
work();
console.log("ready");
