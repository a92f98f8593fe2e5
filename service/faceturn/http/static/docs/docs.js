// Swagger UI, from the service's own copy.

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#reference",
  deepLinking: true,
  validatorUrl: null,
  tryItOutEnabled: true,
  displayRequestDuration: true,
});

// Reset forgets the chosen files, but would go on showing their names.
document.addEventListener("click", ({ target }) => {
  const inputs = target.closest(".try-out__btn.reset")?.closest(".opblock").querySelectorAll('[type="file"]');
  for (const input of inputs ?? []) input.value = "";
});
