for (const container of document.querySelectorAll("[data-figure]")) {
  Plotly.newPlot(container, JSON.parse(container.dataset.figure));
}
