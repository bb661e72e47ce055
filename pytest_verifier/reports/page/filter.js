const form = document.getElementById("filter");
if (form) {
  const tests = [...document.querySelectorAll(".test")].map((element) => ({
    element,
    name: element.querySelector(".name").textContent.toLowerCase(),
  }));
  const apply = () => {
    const status = form.elements.status.value;
    const words = form.elements.words.value.toLowerCase().split(/\s+/);
    let shown = 0;
    for (const { element, name } of tests) {
      const matches = words.every((word) => name.includes(word));
      element.hidden = !matches || (status !== "" && element.dataset.status !== status);
      shown += !element.hidden;
    }
    document.getElementById("shown").textContent =
      shown < tests.length ? `${shown} of ${tests.length}` : "";
  };
  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.hidden = false;
}
