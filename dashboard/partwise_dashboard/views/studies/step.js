// Draws one step of a study, and sends its answer. Text only ever goes in as text nodes.

const RETRY_MS = 3000;
const DRAFT = "partwise-draft";

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const picture = (src) => element("img", { src, alt: "", draggable: false });

// The tab keeps the answer in hand until the next step, so neither an error page nor a reload loses it.
// A browser that forbids storage throws, and then does without.

function loadDraft(id) {
  try {
    const draft = JSON.parse(sessionStorage.getItem(DRAFT));
    if (draft?.id === id) return draft;
  } catch {}
  return { id, value: null, seconds: 0, sent: false };
}

function saveDraft(draft) {
  try {
    sessionStorage.setItem(DRAFT, JSON.stringify(draft));
  } catch {}
}

// Each task starts from the value in hand, returns its nodes, and reports each new value and whether it is whole.

function read(step, _, report) {
  report(null, true);
  return step.paragraphs.map((text) => element("p", {}, text));
}

function rank(step, inHand, report) {
  let order = inHand ?? [];
  const status = element("p", { className: "hint", role: "status" });
  const cards = step.parts.map((part) => {
    const badge = element("span", { className: "badge", ariaHidden: "true" });
    const card = element("button", { type: "button", className: "part" }, picture(part.picture), part.name, badge);
    card.onclick = () => {
      order = order.includes(part.name) ? order.filter((name) => name !== part.name) : [...order, part.name];
      update();
    };
    return card;
  });

  function update() {
    cards.forEach((card, index) => {
      const place = order.indexOf(step.parts[index].name) + 1;
      card.ariaPressed = String(place > 0);
      card.lastChild.textContent = place || "";
    });
    status.textContent = order.length
      ? `Your order: ${order.join(", ")}. Choose a part again to take it back.`
      : "Choose every part, starting with the most important.";
    report(order, order.length === cards.length);
  }

  update();
  return [element("div", { className: "parts" }, ...cards), status];
}

function bars(step) {
  const longest = Math.max(...step.weights.map(Math.abs)) || 1;
  const rows = step.parts.map((part, index) => {
    const percent = Math.round(100 * step.weights[index]);
    const bar = element("span", { className: percent < 0 ? "bar against" : "bar" });
    bar.style.width = `${(100 * Math.abs(step.weights[index])) / longest}%`;
    const guess = part.guess ? [element("span", { className: "hint" }, ` suggests ${part.guess}`)] : [];
    const figure = element("span", {}, `${percent}%`.replace("-", "−"));
    return element("li", {}, picture(part.picture), element("div", {}, part.name, ...guess, bar), figure);
  });
  const contrast = step.contrast ? [element("p", {}, step.contrast)] : [];
  return [...contrast, element("ul", { className: "weights" }, ...rows)];
}

function scale(step, choices, inHand, report) {
  const labels = choices.map(([value, text]) => {
    const radio = { type: "radio", name: "answer", checked: value === inHand, onchange: () => report(value, true) };
    return element("label", {}, element("input", radio), text);
  });
  report(inHand, inHand !== null);
  return element("div", { className: "scale", role: "radiogroup", ariaLabel: step.heading }, ...labels);
}

function rate(step, inHand, report) {
  const choices = step.ratings.map((rating) => [rating, String(rating)]);
  const hint = element("p", { className: "hint" }, "1 is not at all, and 5 is very much.");
  return [...bars(step), scale(step, choices, inHand, report), hint];
}

// Every arm's explanation gets the same frame, so nothing else on the screen moves.
function explanation(panel) {
  const question = ([asked, answer, detail]) =>
    element("li", {}, element("p", { className: "hint" }, asked), element("strong", {}, answer), detail);
  return element(
    "section",
    {},
    element("h3", {}, "The computer's explanation"),
    element("p", { className: "hint" }, panel.legend),
    ...(panel.parts ? bars(panel) : []),
    ...(panel.questions ? [element("ol", {}, ...panel.questions.map(question))] : []),
    ...(panel.picture ? [picture(panel.picture)] : []),
  );
}

function judge(step, inHand, report) {
  return [explanation(step.panel), scale(step, step.choices, inHand, report)];
}

function stimulus(step) {
  const caption = element("figcaption", {}, "Recognised as: ", element("strong", {}, step.label));
  const figure = element("figure", {}, element("img", { src: step.photo, alt: "The whole image" }), caption);
  if (step.examples?.length) {
    const examples = element("div", { className: "examples" }, ...step.examples.map(picture));
    figure.append(element("h3", {}, `True examples of ${step.label}`), examples);
  }
  return figure;
}

function draw(step, send) {
  const draft = loadDraft(step.id);
  const shownAt = performance.now() - 1000 * draft.seconds;
  const note = (changes) => {
    if (!draft.sent) saveDraft(Object.assign(draft, { seconds: (performance.now() - shownAt) / 1000 }, changes));
  };
  const next = element("button", { className: "next" }, "Next");
  const nodes = { read, rank, rate, judge }[step.task](step, draft.value, (value, whole) => {
    note({ value });
    next.disabled = !whole;
    if (whole && next.isConnected) next.scrollIntoView({ block: "nearest", behavior: "smooth" });
  });
  const heading = element("h2", { tabIndex: -1 }, step.heading);
  if (step.practice) heading.prepend(element("span", { className: "tag" }, "Practice"), " ");
  const task = element("div", { className: "task" }, ...nodes, next);
  const form = element("form", { className: step.task }, heading, ...(step.photo ? [stimulus(step)] : []), task);
  Object.assign(form.dataset, { step: step.id, position: step.position });

  // Sent until the next step replaces this one, which outlasts a lost connection. The server ignores repeats.
  const insist = () => {
    if (!form.isConnected) return;
    task.inert = true;
    next.textContent = "Saving…";
    setTimeout(insist, RETRY_MS);
    send({ position: step.position, value: draft.value, seconds: draft.seconds });
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    note({ sent: true });
    insist();
  };
  if (draft.sent) setTimeout(insist);
  // The second half of a double click would undo a choice, or land on the next step.
  const ignoreRepeat = (event) => {
    if (event.detail < 2) return;
    event.preventDefault();
    event.stopPropagation();
  };
  form.addEventListener("click", ignoreRepeat, { capture: true });
  return form;
}

export default function ({ data: step, parentElement, setTriggerValue }) {
  const send = (answer) => parentElement.sendAnswer(answer);
  parentElement.sendAnswer = (answer) => setTriggerValue("event", answer);
  const shown = parentElement.querySelector("form");
  if (shown?.dataset.step === step.id) return;
  const form = draw(step, send);
  shown?.remove();
  parentElement.append(form);
  form.firstChild.focus({ preventScroll: true });
  form.firstChild.scrollIntoView({ block: "nearest" });
}
