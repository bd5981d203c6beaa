//! The routes, each with who may call it; and the OpenAPI document, which is made from the same list.

use std::collections::HashMap;

use axum::Router;
use axum::http::Method;
use serde_json::{Value, json};
use utoipa::openapi::OpenApi;
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter};

use super::answer::Problem;
use crate::office::Role;

const COMPANY: &str = "/api/companies/{company}";
const DESCRIPTION: &str = "Times are RFC 3339, and dates are a company's working days. An operation's `x-role` is the \
    least role that may call it. With the session's cookie, all but GET need the header `X-Requested-With`. \
    Whatever belongs to another company answers 404.";

#[derive(Clone)]
pub struct Operation {
    pub id: String,
    /// `None` lets anybody call it.
    pub role: Option<Role>,
    pub takes_file: bool,
}

pub type Operations = HashMap<(Method, String), Operation>;

#[derive(Default)]
pub struct Routes {
    router: OpenApiRouter,
    operations: Operations,
}

pub struct Catalogue {
    pub router: Router,
    pub operations: Operations,
    pub document: Value,
}

impl Routes {
    /// Under `/api`, for anybody.
    pub fn public(self, routes: UtoipaMethodRouter) -> Self {
        self.under("/api", None, routes)
    }

    /// Under `/api`, for those who have this role or a higher one.
    pub fn general(self, role: Role, routes: UtoipaMethodRouter) -> Self {
        self.under("/api", Some(role), routes)
    }

    /// Under `/api/companies/{company}`, for operators and for those of that company who have the role.
    pub fn company(self, role: Role, routes: UtoipaMethodRouter) -> Self {
        self.under(COMPANY, Some(role), routes)
    }

    fn under(
        mut self,
        prefix: &str,
        role: Option<Role>,
        (schemas, mut paths, handlers): UtoipaMethodRouter,
    ) -> Self {
        for (path, item) in std::mem::take(&mut paths.paths) {
            let path = format!("{prefix}{}", path.trim_end_matches('/'));
            let methods = [
                (Method::GET, &item.get),
                (Method::POST, &item.post),
                (Method::PUT, &item.put),
                (Method::DELETE, &item.delete),
            ];
            for (method, described) in methods
                .into_iter()
                .filter_map(|(method, it)| Some((method, json!(it.as_ref()?))))
            {
                let content = &described["requestBody"]["content"];
                let operation = Operation {
                    id: described["operationId"].as_str().unwrap_or_default().into(),
                    role,
                    takes_file: content.is_object() && content["application/json"].is_null(),
                };
                self.operations.insert((method, path.clone()), operation);
            }
            paths.paths.insert(path, item);
        }
        self.router = self.router.routes((schemas, paths, handlers));
        self
    }

    pub fn finish(self) -> Catalogue {
        let (router, described) = self.router.split_for_parts();
        Catalogue {
            router,
            document: complete(described, &self.operations),
            operations: self.operations,
        }
    }
}

/// Adds what is the same for all routes.
fn complete(mut described: OpenApi, operations: &Operations) -> Value {
    /// Types that only parameters and failures name.
    #[derive(utoipa::OpenApi)]
    #[openapi(components(schemas(Problem, crate::records::Subject, crate::records::TrendStep)))]
    struct Shared;

    described.merge(<Shared as utoipa::OpenApi>::openapi());
    let mut document = json!(described);
    document["info"] =
        json!({"title": "Fleet", "version": env!("CARGO_PKG_VERSION"), "description": DESCRIPTION});
    document["components"]["securitySchemes"] = json!({
        "key": {"type": "http", "scheme": "bearer"},
        "session": {"type": "apiKey", "in": "cookie", "name": "fleet-session"},
    });
    for ((method, path), Operation { role, .. }) in operations {
        let operation = &mut document["paths"][path][method.as_str().to_lowercase()];
        operation["x-role"] = json!(role);
        operation["security"] = role.map_or(json!([]), |_| json!([{"key": []}, {"session": []}]));
        let problem =
            json!({"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}});
        operation["responses"]["default"] =
            json!({"description": "A refusal or a failure", "content": problem});
        for (_, response) in operation["responses"].as_object_mut().into_iter().flatten() {
            response["description"] = response["description"].as_str().unwrap_or_default().into();
        }
        let mut parameters = operation["parameters"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        for name in path
            .split('/')
            .filter_map(|it| it.strip_circumfix('{', '}'))
        {
            if !parameters
                .iter()
                .any(|it| it["name"] == name && it["in"] == "path")
            {
                parameters.push(json!({"name": name, "in": "path", "required": true, "schema": {"type": "integer"}}));
            }
        }
        operation["parameters"] = parameters.into();
    }
    for (name, schema) in document["components"]["schemas"]
        .as_object_mut()
        .into_iter()
        .flatten()
    {
        // These two are both sent and received.
        if !name.ends_with("Input") && !["Thresholds", "Tiles"].contains(&name.as_str()) {
            require_all(schema);
        }
    }
    document
}

/// An answer has all of its fields, though some may be null.
fn require_all(schema: &mut Value) {
    match schema {
        Value::Array(parts) => parts.iter_mut().for_each(require_all),
        Value::Object(fields) => {
            fields.values_mut().for_each(require_all);
            if let Some(Value::Object(properties)) = fields.get("properties") {
                fields.insert("required".into(), properties.keys().cloned().collect());
            }
        }
        _ => {}
    }
}
