// <partwise-slides> shows one slide at a time. It turns them by itself, so no press waits for a server.
//   load(sections as HTML), show(step), and the events "slidechange", whose detail is the step, and "slidesleave".

customElements.get("partwise-slides") || customElements.define("partwise-slides", class extends HTMLElement {
  step = 0;
  slides = [];

  connectedCallback() {
    addEventListener("keydown", this.onKey, { capture: true });
    this.onclick = ({ target }) => {
      const question = target.closest(".pw-questions [data-node]");
      if (question) this.tree.select(Number(question.dataset.node));
    };
  }

  disconnectedCallback() {
    removeEventListener("keydown", this.onKey, { capture: true });
  }

  load(sections) {
    this.innerHTML = `${sections}
      <nav aria-label="Slides">
        <button type="button" class="pw-leave">Leave</button>
        <span aria-live="polite"></span>
        <button type="button" class="pw-back">Back</button>
        <button type="button" class="pw-next">Next</button>
      </nav>`;
    this.slides = [...this.querySelectorAll(":scope > section")];
    this.tree = this.querySelector("partwise-tree");
    [this.leave, this.counter, this.back, this.next] = this.querySelector(":scope > nav").children;
    this.leave.onclick = () => this.dispatchEvent(new CustomEvent("slidesleave"));
    this.back.onclick = () => this.turnTo(this.step - 1);
    this.next.onclick = () => this.turnTo(this.step + 1);
    this.show(this.step);
  }

  show(step) {
    const last = this.slides.length - 1;
    this.step = Math.min(Math.max(step, 0), last);
    const shown = this.slides[this.step];
    for (const slide of this.slides) if (slide !== shown) slide.remove();
    if (!shown.parentElement) this.prepend(shown);
    this.counter.textContent = `${this.step + 1} of ${last + 1}`;
    this.back.ariaDisabled = this.step === 0;
    this.next.ariaDisabled = this.step === last;
  }

  turnTo(step) {
    const before = this.step;
    this.show(step);
    if (this.step !== before) this.dispatchEvent(new CustomEvent("slidechange", { detail: this.step }));
  }

  // A presenter's remote sends PageDown and PageUp. The slides hear a key before their tree does.
  onKey = (event) => {
    const [next, back] = [this.step + 1, this.step - 1];
    const unlessTyping = event.target.value ? {} : { ArrowRight: next, ArrowLeft: back, Home: 0, End: Infinity };
    const step = { PageDown: next, PageUp: back, Escape: "leave", ...unlessTyping }[event.key];
    if (step === undefined || event.altKey || event.ctrlKey || event.metaKey || !this.offsetHeight) return;
    event.preventDefault();
    event.stopPropagation();
    step === "leave" ? this.leave.click() : this.turnTo(step);
  };
});
