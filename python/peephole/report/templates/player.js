const steps = document.querySelectorAll("#trace .step");
const slider = document.getElementById("step");
const button = document.getElementById("play");
let timer = null;

function show(step) {
  steps.forEach((panel, number) => { panel.hidden = number !== step; });
  slider.value = step;
}

function play(on) {
  clearInterval(timer);
  timer = on ? setInterval(() => show((Number(slider.value) + 1) % steps.length), 120) : null;
  button.textContent = on ? "Pause" : "Play";
}

button.addEventListener("click", () => play(timer === null));
slider.addEventListener("input", () => { play(false); show(Number(slider.value)); });
play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
