// Joins <partwise-slides> to the page: the server is told of each turn, and a slide that it names is shown.

export default function ({ data, parentElement, setTriggerValue }) {
  let slides = parentElement.querySelector("partwise-slides");
  if (!slides) {
    slides = parentElement.appendChild(document.createElement("partwise-slides"));
    slides.turns = data.turns;
    slides.addEventListener("slidechange", ({ detail: step }) => slides.send("event", { step, turns: ++slides.turns }));
    slides.addEventListener("slidesleave", () => slides.send("event", { leave: true }));
  }
  slides.send = setTriggerValue;
  if (slides.loaded !== data.html) slides.load((slides.loaded = data.html));

  // The answer to an earlier press must not undo a later one.
  if (data.turns === slides.turns) slides.show(data.step);
}
