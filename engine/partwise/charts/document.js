// The report's buttons. Every answer was written by the engine beforehand, and this only picks the one to show.
{
  const articles = [...document.querySelectorAll("article")];
  const thumbnails = [...document.querySelectorAll("body > nav button")];
  const [tree, slides, dialog] = ["main partwise-tree", "partwise-slides", "dialog"].map((name) => document.querySelector(name));
  let opened;

  const unpack = async (text) => {
    const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  };
  const contents = (article) => (article.contents ??= unpack(article.dataset.packed));
  const switchedOff = (article) =>
    [...article.querySelectorAll('[data-concept][aria-pressed="false"]')].map((button) => button.dataset.concept).join();

  const draw = async (article) => {
    const answer = (await contents(article)).answers[switchedOff(article)];
    const blocks = { ...answer.blocks, ...(answer.rivals[article.rival] ?? answer.rivals[answer.rival]) };
    for (const block of article.querySelectorAll("[data-block]")) {
      const html = blocks[block.dataset.block];
      if (block.drawn !== html) block.innerHTML = block.drawn = html;
    }
    if (article === opened) tree.light(answer.lighting);
  };

  const open = (place) => {
    opened = articles[place];
    articles.forEach((article) => article.classList.toggle("open", article === opened));
    thumbnails.forEach((button, other) => button.setAttribute("aria-current", other === place));
    if (!opened.contains(tree)) opened.querySelector(".tree").append(tree);
    if (tree.selected) tree.select(null);
    draw(opened);
  };

  document.querySelector("main").onclick = async ({ target }) => {
    const chosen = target.closest("[data-concept], [data-rival], .pw-questions [data-node]");
    if (!chosen) return;
    const [article, { concept, rival, node }] = [opened, chosen.dataset];
    if (node) return tree.select(Number(node));
    if (concept) chosen.setAttribute("aria-pressed", chosen.getAttribute("aria-pressed") === "false");
    else article.rival = rival;
    await draw(article);
    if (rival) article.querySelector(`[data-rival="${rival}"]`)?.focus();
  };
  thumbnails.forEach((button, place) => (button.onclick = () => open(place)));
  document.querySelector(".present").onclick = async () => {
    slides.load((await contents(opened)).slides[switchedOff(opened)]);
    slides.tree?.draw(tree.drawing);
    slides.show(0);
    if (!dialog.open) dialog.showModal();
    slides.next.focus();
  };
  slides.addEventListener("slidesleave", () => dialog.close());

  document.body.classList.add("scripted");
  open(0);
}
