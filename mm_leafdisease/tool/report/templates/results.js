// The table of leaves. Only one page of it is ever in the document, so size costs no time.
const PAGE_ROWS = 50;
const leaves = ROWS.map(([photo, leaf, severity, grade, lesions, disease, flags], index) => ({
  photo, leaf, severity, grade, lesions, disease, flags,
  flagText: flags.join(", ") || null,
  pictures: PICTURES[index],
}));
const form = document.getElementById("controls");
const fields = form.elements;
const headers = [...document.querySelectorAll("#leaves th[data-key]")];
const zoom = document.getElementById("zoom");
const collator = new Intl.Collator(undefined, { numeric: true });
let chosen = leaves;
let firstRow = 0;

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
  const pictured = fields.pictured.checked;
  const hasFlag = ({ flags }) =>
    flag === "any" ? flags.length : flag === "none" ? !flags.length : flags.includes(flag);
  chosen = leaves.filter((leaf) =>
    leaf.photo.toLowerCase().includes(photo) &&
    (low === "" || (leaf.severity !== null && leaf.severity >= +low)) &&
    (high === "" || (leaf.severity !== null && leaf.severity <= +high)) &&
    (disease === "" || leaf.disease === disease) &&
    (flag === "" || hasFlag(leaf)) &&
    (!pictured || leaf.pictures));
  show(0);
}

function show(start) {
  firstRow = start;
  const page = chosen.slice(start, start + PAGE_ROWS);
  document.querySelector("#leaves tbody").replaceChildren(...page.map(tableRow));
  fields.shown.value = page.length
    ? `${start + 1} to ${start + page.length} of ${chosen.length}`
    : "no leaves";
  fields.previous.disabled = start === 0;
  fields.next.disabled = start + PAGE_ROWS >= chosen.length;
}

function tableRow(leaf) {
  const row = document.createElement("tr");
  row.insertCell().append(pictureOf(leaf));
  for (const { dataset: { key }, className } of headers) {
    const value = key === "severity" ? leaf.severity?.toFixed(2) : leaf[key];
    Object.assign(row.insertCell(), {
      className,
      textContent: value ?? (key === "flagText" ? "" : "–"),
    });
  }
  return row;
}

function pictureOf(leaf) {
  if (leaf.pictures) {
    return Object.assign(document.createElement("img"), {
      src: leaf.pictures[+fields.overlay.checked],
      alt: `Leaf ${leaf.leaf} of ${leaf.photo}`,
      onclick: () => enlarge(leaf),
    });
  }
  if (!HAS_OVERLAYS) return "";
  const path = leaf.photo.toWellFormed().split("/").map(encodeURIComponent).join("/");
  return Object.assign(document.createElement("a"), {
    href: `overlays/${path}.jpg`,
    target: "_blank",
    textContent: "in overlays/",
  });
}

function enlarge(leaf) {
  const image = zoom.querySelector("img");
  let overlay = +fields.overlay.checked;
  image.src = leaf.pictures[overlay];
  image.onclick = () => (image.src = leaf.pictures[(overlay = 1 - overlay)]);
  zoom.querySelector("p").textContent =
    `${leaf.photo}, leaf ${leaf.leaf}. Click the picture to switch the overlay.`;
  zoom.showModal();
}

function turnPage(step) {
  show(firstRow + step * PAGE_ROWS);
  const tableTop = document.getElementById("leaves").offsetTop - form.offsetHeight;
  scrollTo(0, Math.min(scrollY, tableTop));
}

form.onsubmit = (event) => event.preventDefault();
form.oninput = (event) => (event.target === fields.overlay ? show(firstRow) : filter());
fields.previous.onclick = () => turnPage(-1);
fields.next.onclick = () => turnPage(1);
for (const header of headers) {
  header.onclick = () => sortBy(header, header.getAttribute("aria-sort") === "ascending");
}
for (const button of document.querySelectorAll("[data-photo]")) {
  button.onclick = () => {
    form.reset();
    fields.photo.value = button.dataset.photo;
    filter();
    form.scrollIntoView();
  };
}
sortBy(headers.find((header) => header.dataset.key === "severity"), true);
