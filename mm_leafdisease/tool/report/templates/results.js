// The table of leaves. Only one page of it is ever in the document, so size costs no time.
const PAGE_ROWS = 50;
const leaves = ROWS.map(([photo, leaf, severity, grade, lesions, disease, flags], index) => {
  const trusted = !flags.some((flag) => SERIOUS_FLAGS.includes(flag));
  const flagText = (trusted ? "" : "Do not trust: ") + flags.join(", ") || null;
  const picture = PICTURES[index];
  return { photo, leaf, severity, grade, lesions, disease, flags, flagText, trusted, picture };
});
const byId = (id) => document.getElementById(id);
const form = byId("controls");
const fields = form.elements;
const table = byId("leaves");
const headers = [...table.querySelectorAll("th[data-key]")];
const zoom = byId("zoom");
const collator = new Intl.Collator(undefined, { numeric: true });
let chosen = leaves;
let firstRow = 0;
let enlarged = null;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function sortBy(header, descending) {
  const key = header.dataset.key;
  const sign = descending ? -1 : 1;
  leaves.sort(({ [key]: a }, { [key]: b }) => {
    if (a === null || b === null) return (a === null) - (b === null); // unknown is always last
    return sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
  });
  for (const other of headers) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  filter();
}

function filter() {
  const photo = fields.photo.value.toLowerCase();
  const [low, high, disease, flag] = ["low", "high", "disease", "flag"].map((n) => fields[n].value);
  const hasFlag = ({ flags, trusted }) =>
    ({ trusted, untrusted: !trusted, none: !flags.length })[flag] ?? flags.includes(flag);
  chosen = leaves.filter((leaf) =>
    leaf.photo.toLowerCase().includes(photo) &&
    (low === "" || (leaf.severity !== null && leaf.severity >= +low)) &&
    (high === "" || (leaf.severity !== null && leaf.severity <= +high)) &&
    (disease === "" || leaf.disease === disease) &&
    (flag === "" || hasFlag(leaf)) &&
    (!fields.pictured.checked || leaf.picture));
  show(0);
}

function show(start) {
  const listTop = byId("list").offsetTop;
  if (scrollY > listTop) scrollTo(0, listTop);
  firstRow = start;
  const page = chosen.slice(start, start + PAGE_ROWS);
  table.tBodies[0].replaceChildren(...page.map(tableRow));
  fields.shown.value = page.length
    ? `${start + 1} to ${start + page.length} of ${chosen.length}`
    : "no leaves";
  fields.previous.disabled = start === 0;
  fields.next.disabled = start + PAGE_ROWS >= chosen.length;
}

function valueOf(leaf, key) {
  if (leaf[key] === null) return key === "flagText" ? "" : "–";
  return key === "severity" ? leaf.severity.toFixed(2) : leaf[key];
}

function tableRow(leaf) {
  const row = element("tr", { className: leaf.trusted ? "" : "untrusted" });
  const onclick = () => enlarge(leaf);
  row.insertCell().append(leaf.picture ? element("button", { onclick }, pictureOf(leaf)) : "");
  for (const { dataset: { key }, className, textContent } of headers) {
    const cell = row.appendChild(element("td", { className }, valueOf(leaf, key)));
    Object.assign(cell.dataset, { key, label: textContent });
  }
  return row;
}

function pictureOf(leaf) {
  const [src, viewBox, paths] = leaf.picture;
  const picture = byId("picture").content.firstElementChild.cloneNode(true);
  Object.assign(picture.querySelector("img"), { src, alt: `Leaf ${leaf.leaf} of ${leaf.photo}` });
  picture.querySelector("svg").setAttribute("viewBox", viewBox);
  const shapes = picture.querySelectorAll("path");
  [paths[0], ...paths].forEach((path, n) => shapes[n].setAttribute("d", path));
  return picture;
}

function enlarge(leaf) {
  enlarged = leaf;
  const pictured = chosen.filter((other) => other.picture);
  const place = pictured.indexOf(leaf);
  byId("view").replaceChildren(pictureOf(leaf));
  byId("name").textContent = `${leaf.photo}, leaf ${leaf.leaf} (${place + 1} of ${pictured.length})`;
  byId("numbers").replaceChildren(...headers.slice(2, -1).map(({ dataset, textContent }) =>
    element("span", {}, `${textContent}: `, element("b", {}, valueOf(leaf, dataset.key)))));
  byId("flags").textContent = leaf.flagText;
  zoom.className = leaf.trusted ? "" : "untrusted";
  byId("before").onclick = () => enlarge(pictured.at(place - 1));
  byId("after").onclick = () => enlarge(pictured[(place + 1) % pictured.length]);
  if (!zoom.open) zoom.showModal();
}

// Magnify about a point of the view, given in parts of its width and height.
function magnify(x = 0.5, y = 0.5) {
  const view = byId("view");
  byId("magnify").ariaPressed = view.classList.toggle("magnified");
  view.scrollTo(x * (view.scrollWidth - view.clientWidth), y * (view.scrollHeight - view.clientHeight));
}

function showOverlay(shown) {
  fields.overlay.checked = byId("switch").ariaPressed = shown;
  document.body.classList.toggle("plain", !shown);
}

form.onsubmit = (event) => event.preventDefault();
form.oninput = ({ target }) => (target === fields.overlay ? showOverlay(target.checked) : filter());
fields.previous.onclick = () => show(firstRow - PAGE_ROWS);
fields.next.onclick = () => show(firstRow + PAGE_ROWS);
for (const header of headers) {
  header.onclick = () => sortBy(header, header.getAttribute("aria-sort") === "ascending");
}
for (const button of document.querySelectorAll("[data-filter]")) {
  button.onclick = () => {
    form.reset();
    showOverlay(true);
    fields[button.dataset.filter].value = button.value;
    filter();
    byId("list").scrollIntoView();
    fields[button.dataset.filter].focus({ preventScroll: true });
  };
}
byId("switch").onclick = () => showOverlay(!fields.overlay.checked);
byId("magnify").onclick = () => magnify();
byId("view").onclick = ({ clientX, clientY, currentTarget }) => {
  const { x, y, width, height } = currentTarget.getBoundingClientRect();
  magnify((clientX - x) / width, (clientY - y) / height);
};
zoom.onkeydown = (event) => {
  const id = { arrowleft: "before", arrowright: "after", o: "switch", z: "magnify" }[event.key.toLowerCase()];
  if (!id || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  byId(id).click();
};
// The reader returns to the row of the leaf last looked at.
zoom.onclose = () => {
  const index = chosen.indexOf(enlarged);
  const start = index - (index % PAGE_ROWS);
  if (start !== firstRow) show(start);
  table.tBodies[0].rows[index - start].querySelector("button").focus();
};
sortBy(headers.find((header) => header.dataset.key === "severity"), true);
