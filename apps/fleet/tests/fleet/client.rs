//! A caller of the API.

use std::io::{BufRead, BufReader};

use ureq::http::{HeaderMap, Request, Response};
use ureq::{Agent, Body};

use crate::rig::*;

pub const HTTP: &str = "--http 127.0.0.1:0";

#[derive(Clone)]
pub struct Client {
    origin: String,
    /// What a path is under, unless it starts with `/api`.
    pub base: String,
    pub headers: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap_or_default()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into()
    }

    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!(self.status < 300, "{}: {}", self.status, self.text());
        self.json()
    }

    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) {
        let found = (self.status, &self.json()["error"]["code"]);
        assert_eq!(found, (status, &json!(code)), "{}", self.text());
    }
}

impl Rig {
    /// With the API, and more options.
    pub fn serve_web(&self, options: &str) -> Server {
        self.serve_on(
            ["127.0.0.1:0"; 3].map(|it| it.parse().unwrap()),
            &format!("{HTTP} {options}"),
        )
    }

    /// Makes the user `ROLE@COMPANY.example.com`, and returns its `email` and `password`.
    pub fn add_user(&self, company: &str, role: &str) -> Value {
        let of = if role == "operator" {
            String::new()
        } else {
            format!("--company {company}")
        };
        self.json(&format!(
            "user add {role}@{company}.example.com --role {role} {of}"
        ))
    }

    /// As a new user. Its paths are under its company's.
    pub fn log_in(&self, server: &Server, company: &str, role: &str) -> Client {
        let mut client = server
            .guest()
            .with_session("/api/session", self.add_user(company, role));
        let companies = client.items("/api/companies");
        let own = companies
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["name"] == company);
        client.base = format!("/api/companies/{}", own.unwrap()["id"]);
        client
    }
}

impl Server {
    pub fn guest(&self) -> Client {
        Client {
            origin: self.addresses["http"].as_str().unwrap().into(),
            base: String::new(),
            headers: Vec::new(),
        }
    }
}

impl Client {
    /// Posts something that logs in.
    #[track_caller]
    pub fn with_session(&self, path: &str, body: Value) -> Self {
        let reply = self.call("POST", path, body);
        reply.ok();
        let cookie = reply.headers["set-cookie"]
            .to_str()
            .unwrap()
            .split(';')
            .next()
            .unwrap();
        Self {
            headers: vec![
                ("cookie", cookie.into()),
                ("x-requested-with", "fleet".into()),
            ],
            ..self.clone()
        }
    }

    pub fn with_key(&self, secret: &Value) -> Self {
        Self {
            headers: vec![(
                "authorization",
                format!("Bearer {}", secret.as_str().unwrap()),
            )],
            ..self.clone()
        }
    }

    pub fn with_header(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((name, value.into()));
        client
    }

    fn open(&self, method: &str, path: &str, content_type: &str, body: &[u8]) -> Response<Body> {
        let base = if path.starts_with("/api") {
            ""
        } else {
            &self.base
        };
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{base}{path}", self.origin));
        let request = self.headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, value)
        });
        let patience = Some(std::time::Duration::from_secs(120));
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(patience);
        Agent::from(config.build())
            .run(
                request
                    .header("content-type", content_type)
                    .body(body)
                    .unwrap(),
            )
            .unwrap()
    }

    pub fn send(&self, method: &str, path: &str, content_type: &str, body: &[u8]) -> Reply {
        let (parts, mut body) = self.open(method, path, content_type, body).into_parts();
        let bytes = body.with_config().limit(1 << 30).read_to_vec().unwrap();
        Reply {
            status: parts.status.as_u16(),
            headers: parts.headers,
            bytes,
        }
    }

    /// A null is no body.
    pub fn call(&self, method: &str, path: &str, body: Value) -> Reply {
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        self.send(method, path, "application/json", body.as_bytes())
    }

    pub fn get(&self, path: &str) -> Reply {
        self.call("GET", path, Value::Null)
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.call("POST", path, body)
    }

    pub fn put(&self, path: &str, body: Value) -> Reply {
        self.call("PUT", path, body)
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.call("DELETE", path, Value::Null)
    }

    /// Those of a list's first page.
    #[track_caller]
    pub fn items(&self, path: &str) -> Value {
        self.get(path).ok()["items"].take()
    }

    /// The live stream's events, each with its name, id and data; or the status of a refusal.
    pub fn events(&self, path: &str) -> Result<impl Iterator<Item = Event> + use<>, u16> {
        let reply = self.open("GET", path, "application/json", &[]);
        if reply.status() != 200 {
            return Err(reply.status().as_u16());
        }
        let mut event = Event::default();
        let lines = BufReader::new(reply.into_body().into_reader()).lines();
        Ok(lines.filter_map(move |line| {
            match line.unwrap().split_once(": ")? {
                ("event", name) => event.name = name.into(),
                ("id", id) => event.id = id.into(),
                ("data", data) => {
                    return Some(Event {
                        data: serde_json::from_str(data).unwrap(),
                        ..event.clone()
                    });
                }
                _ => {}
            }
            None
        }))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Event {
    pub name: String,
    pub id: String,
    pub data: Value,
}
