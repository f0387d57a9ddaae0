// Sends the forms of the API reference page, and displays each response below its form.

function getQueryParameters(form) {
  const parameters = new URLSearchParams();
  for (const input of form.querySelectorAll("input")) {
    if (input.value === "") continue;
    const values = "list" in input.dataset ? input.value.split(",") : [input.value];
    for (const value of values) parameters.append(input.name, value.trim());
  }
  return parameters;
}

async function sendRequest(form) {
  const url = `${form.getAttribute("action")}?${getQueryParameters(form)}`;
  const response = await fetch(url);
  const body = JSON.stringify(await response.json(), null, 2);
  const warnings = JSON.parse(response.headers.get("ctm-warnings") ?? "[]");
  const lines = [`GET ${url}`, response.status, ...warnings, "", body];
  form.querySelector("pre").textContent = lines.join("\n");
}

for (const form of document.querySelectorAll("form.endpoint")) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    sendRequest(form);
  });
}
