// Clicks on the thumbnails that the server draws.

export default function ({ data, parentElement, setTriggerValue }) {
  const grid = parentElement.querySelector(".gallery") ?? parentElement.appendChild(document.createElement("div"));
  grid.className = "cards gallery";
  if (grid.drawn !== data.html) grid.innerHTML = grid.drawn = data.html;
  grid.onclick = ({ target }) => {
    const photo = target.closest("figure")?.querySelector("button").dataset.photo;
    if (photo && getSelection().isCollapsed) setTriggerValue("event", { photo });
  };
}
