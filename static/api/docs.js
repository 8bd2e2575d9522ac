const docs = document.getElementById("docs");

SwaggerUIBundle({
  domNode: docs,
  url: docs.dataset.schema,
  deepLinking: true,
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
  // A signed-in browser can try the calls without a token.
  requestInterceptor: (request) => {
    request.headers["X-CSRFToken"] = docs.dataset.csrf;
    return request;
  },
});
