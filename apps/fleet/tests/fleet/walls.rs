//! Companies are walled off, and roles hold. Each route of the OpenAPI document is tried, with
//! requests that are made from the document, so a new route cannot be forgotten.

use std::collections::BTreeMap;

use fleet::service::Backfill;
use fleet::time::now;
use rainband_rig::wait_until;

use crate::client::{Client, Reply};
use crate::rig::*;

const ROLES: [&str; 4] = ["read_only", "dispatcher", "admin", "operator"];
/// It is in each name that the other company has.
const MARK: &str = "theirs";

/// One of each kind of thing that a request can name.
type Ids = BTreeMap<String, Value>;

struct Operation {
    method: String,
    path: String,
    described: Value,
}

/// Makes one request. Its place number `swap` gets an id of `other`, and the rest those of `own`.
struct Maker<'a> {
    document: &'a Value,
    own: &'a Ids,
    other: &'a Ids,
    swap: Option<usize>,
    places: usize,
    /// For names that must be new.
    word: String,
}

impl Maker<'_> {
    fn id(&mut self, kind: &str) -> Value {
        let ids = if self.swap == Some(self.places) {
            self.other
        } else {
            self.own
        };
        self.places += 1;
        ids.get(kind)
            .unwrap_or_else(|| panic!("`furnish` must make a {kind}"))
            .clone()
    }

    fn value(&mut self, name: &str, schema: &Value) -> Value {
        if let Some(kind) = name.strip_suffix("_id") {
            return self.id(kind);
        } else if let Some(kind) = name.strip_suffix("_ids") {
            return json!([self.id(kind)]);
        } else if let Some(target) = schema["$ref"].as_str() {
            return self.value(name, self.document.pointer(&target[1..]).unwrap());
        } else if let Some(parts) = schema["allOf"].as_array() {
            let fields = parts
                .iter()
                .flat_map(|it| self.value("", it).as_object().cloned().unwrap());
            return fields.collect();
        }
        match (name, schema["example"].clone(), schema["type"].as_str()) {
            ("email", ..) => json!(format!("{}@example.com", self.word)),
            ("name", ..) => json!(self.word),
            ("password", ..) | ("old_password", ..) => self.own["password"].clone(),
            ("url" | "identity", ..) => self.own[name].clone(),
            _ if schema["format"] == "date" => self.own["date"].clone(),
            (_, example, _) if !example.is_null() => example,
            _ if schema["enum"].is_array() => schema["enum"][0].clone(),
            (.., Some("boolean")) => json!(true),
            (.., Some("object")) => {
                let is_required = |name: &str| {
                    schema["required"]
                        .as_array()
                        .is_some_and(|it| it.contains(&json!(name)))
                };
                let fields = schema["properties"].as_object().unwrap().iter();
                let wanted = fields.filter(|(name, _)| is_required(name) || name.ends_with("_id"));
                wanted
                    .map(|(name, field)| (name.clone(), self.value(name, field)))
                    .collect()
            }
            _ => panic!("`{name}` needs an example in the document: {schema}"),
        }
    }

    fn send(
        &mut self,
        client: &Client,
        Operation {
            method,
            path,
            described,
        }: &Operation,
    ) -> Reply {
        let (mut path, mut query) = (path.clone(), Vec::new());
        let plain = |value: Value| value.as_str().map_or(value.to_string(), String::from);
        for parameter in described["parameters"].as_array().unwrap() {
            let (name, schema) = (parameter["name"].as_str().unwrap(), &parameter["schema"]);
            if parameter["in"] == "path" {
                let value = if schema["type"] == "integer" {
                    self.id(name)
                } else {
                    self.value(name, schema)
                };
                path = path.replace(&format!("{{{name}}}"), &plain(value));
            } else if parameter["required"] == true || name.ends_with("_id") {
                query.push(format!("{name}={}", plain(self.value(name, schema))));
            }
        }
        let (path, content) = (
            format!("{path}?{}", query.join("&")),
            &described["requestBody"]["content"],
        );
        match &content["application/json"]["schema"] {
            _ if described["operationId"] == "stream_events" => {
                let first = client
                    .events(&path)
                    .map(|mut events| events.next().unwrap().data.to_string());
                let (status, text) =
                    first.map_or_else(|status| (status, String::new()), |text| (200, text));
                Reply {
                    status,
                    headers: Default::default(),
                    bytes: text.into(),
                }
            }
            Value::Null if content.is_object() => {
                client.send(method, &path, "text/csv", b"name\nimported\n")
            }
            Value::Null => client.call(method, &path, Value::Null),
            schema => client.call(method, &path, self.value("", schema)),
        }
    }
}

/// With an address for webhooks, at which nothing answers, as its port is only held.
fn start() -> (Rig, Server, tokio::net::TcpSocket, String) {
    let (rig, held) = (Rig::new(), tokio::net::TcpSocket::new_v4().unwrap());
    held.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let (server, receiver) = (
        rig.serve_web("--allow-webhook-network 127.0.0.1/32"),
        held.local_addr().unwrap(),
    );
    (rig, server, held, receiver.to_string())
}

/// Gives a company one of each thing, and records. Returns its admin too.
fn furnish(rig: &Rig, server: &Server, company: &str, imei: &str, receiver: &str) -> (Client, Ids) {
    rig.run(&format!("company set {company} --driving-rules japan"));
    let login = rig.add_user(company, "admin");
    let spare = server.guest().with_session("/api/session", login.clone());
    let mut admin = server.guest().with_session("/api/session", login.clone());
    let mut ids = Ids::from([
        (
            "company".into(),
            admin.get("/api/me").ok()["company_id"].take(),
        ),
        (
            "session".into(),
            spare.items("/api/me/sessions")[1]["id"].take(),
        ),
        ("password".into(), login["password"].clone()),
        ("identity".into(), json!(imei)),
        ("url".into(), json!(format!("http://{receiver}/{company}"))),
    ]);
    admin.base = format!("/api/companies/{}", ids["company"]);
    let mut add = |kind: &str, path: &str, body: Value| {
        let made = admin.post(path, body).ok();
        let id = made.get("id").unwrap_or_else(|| &made[kind]["id"]).clone();
        ids.insert(kind.into(), id.clone());
        id
    };
    let (name, email) = (company, format!("{company}@example.com"));
    let class = add("class", "/classes", json!({"name": name}));
    let vehicle = add(
        "vehicle",
        "/vehicles",
        json!({"name": name, "group": name, "class_id": class}),
    );
    let driver = add("driver", "/drivers", json!({"name": name}));
    let shape = json!({"circle": {"centre": [1, 10], "radius_m": 5000}});
    add(
        "zone",
        "/zones?from=always",
        json!({"name": name, "shape": shape, "is_danger": true}),
    );
    add(
        "device",
        "/devices",
        json!({"protocol": "teltonika", "identity": imei, "vehicle_id": vehicle}),
    );
    add(
        "shift",
        "/shifts",
        json!({"vehicle_id": vehicle, "driver_id": driver, "start_time": "2024-01-01"}),
    );
    add(
        "user",
        "/users",
        json!({"email": email, "name": name, "role": "read_only"}),
    );
    add("key", "/keys", json!({"name": name, "role": "read_only"}));
    add(
        "webhook",
        "/webhooks",
        json!({"url": format!("http://{receiver}/{company}"), "kinds": ["alarm_theft"]}),
    );
    add(
        "recipient",
        "/recipients",
        json!({"email": email, "language": "en", "kinds": ["alarm_theft"]}),
    );

    let start = now() - 10 * MINUTE;
    drive(
        server,
        imei,
        &[
            (start, 10.0),
            (start + MINUTE, 10.01),
            (start + 2 * MINUTE, 10.02),
        ],
    );
    Backfill::new([])
        .and_then(|it| it.send(rig.home(), rig.vehicle(company, name)))
        .unwrap();
    wait_until(|| admin.items("/violations") != json!([]));
    ids.insert(
        "violation".into(),
        admin.items("/violations")[0]["id"].take(),
    );
    ids.insert("date".into(), json!(text(start)[..10]));
    (admin, ids)
}

fn drive(server: &Server, imei: &str, records: &[(Millis, f64)]) {
    let mut link = server.connect("teltonika");
    assert_eq!(link.log_in(imei), "01");
    link.send(&teltonika_packet(records));
    link.answer(4);
}

/// Removals come last, and those of things that others need last of all.
fn operations(document: &Value) -> Vec<Operation> {
    let mut all = Vec::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        for (method, described) in item.as_object().unwrap() {
            all.push(Operation {
                method: method.to_uppercase(),
                path: path.clone(),
                described: described.clone(),
            });
        }
    }
    let last = ["remove_user", "remove_vehicle", "log_out"];
    let turn = |it: &Operation| {
        last.iter()
            .position(|id| it.described["operationId"] == *id)
    };
    all.sort_by_key(|it| {
        (
            it.method == "DELETE",
            turn(it),
            it.described["operationId"] == "change_password",
        )
    });
    all
}

/// Whether an answer is what the document says.
fn check_shape(document: &Value, operation: &Operation, reply: &Reply) {
    let described = &operation.described["responses"][reply.status.to_string()];
    assert!(
        described.is_object(),
        "{} has no status {}",
        operation.path,
        reply.status
    );
    if let Some(mut schema) = described
        .pointer("/content/application~1json/schema")
        .cloned()
    {
        schema["components"] = document["components"].clone();
        let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
        compiler.add_resource("urn:answer", schema).unwrap();
        let index = compiler.compile("urn:answer", &mut schemas).unwrap();
        if let Err(error) = schemas.validate(&reply.json(), index) {
            panic!("{}: {error:#}", operation.path);
        }
    }
}

#[test]
fn every_route_keeps_to_its_company_its_role_and_its_document() {
    let (rig, server, _held, receiver) = start();
    let (their_admin, theirs) = furnish(&rig, &server, MARK, "350000000000001", &receiver);
    let (admin, mut ours) = furnish(&rig, &server, "ours", "350000000000002", &receiver);
    let [reader, dispatcher] =
        ["read-only", "dispatcher"].map(|role| rig.log_in(&server, "ours", role));
    let key = admin.with_key(
        &admin
            .post("/keys", json!({"name": "program", "role": "admin"}))
            .ok()["secret"],
    );
    let document = &server.guest().get("/api/openapi.json").ok();
    let lists = "/classes /vehicles /drivers /zones /devices /keys /violations /audit /users";
    let all_of_theirs = || Vec::from_iter(lists.split(' ').map(|path| their_admin.items(path)));
    let (before, mut refusals, mut public) = (all_of_theirs(), 0, Vec::new());

    for (number, operation) in operations(document).iter().enumerate() {
        let id = operation.described["operationId"].as_str().unwrap();
        let Some(role) = ROLES
            .iter()
            .position(|&it| operation.described["x-role"] == it)
        else {
            public.push(id.to_owned());
            continue;
        };
        let imei = if id == "create_device" {
            "350000000000003"
        } else {
            "350000000000002"
        };
        ours.insert("identity".into(), json!(imei));
        let send = |client: &Client, swap| {
            let mut maker = Maker {
                document,
                own: &ours,
                other: &theirs,
                swap,
                places: 0,
                word: format!("new-{number}"),
            };
            let reply = maker.send(client, operation);
            assert!(
                !reply.text().contains(MARK),
                "{id} has leaked: {}",
                reply.text()
            );
            (reply, maker.places)
        };
        let (unknown, places) = send(&server.guest(), None);
        assert_eq!(unknown.status, 401, "{id}");
        for weaker in &[&reader, &dispatcher, &admin][..role] {
            assert_eq!(send(weaker, None).0.status, 403, "{id}");
        }
        let callers = if operation.path.starts_with("/api/me") {
            &[&admin][..]
        } else {
            &[&admin, &key]
        };
        for (place, caller) in
            (0..places).flat_map(|place| callers.iter().map(move |it| (place, it)))
        {
            let status = send(caller, Some(place)).0.status;
            assert!(
                status == 404 || (status, ROLES[role]) == (403, "operator"),
                "{id} takes id {place}: {status}"
            );
            refusals += 1;
        }
        // With its own ids the same request works, so the ids were the cause of those refusals.
        if ROLES[role] != "operator" {
            let reply = send(&admin, None).0;
            assert!(reply.status < 300, "{id}: {}", reply.text());
            check_shape(document, operation, &reply);
            match id {
                "update_shift" => drop(ours.insert("shift".into(), reply.json()["id"].take())),
                "create_shift" => drop(
                    admin
                        .delete(&format!("/shifts/{}", reply.json()["id"]))
                        .ok(),
                ),
                // That has ended the spare one.
                "change_password" => {
                    let login =
                        json!({"email": "admin@ours.example.com", "password": ours["password"]});
                    server.guest().with_session("/api/session", login);
                    ours.insert(
                        "session".into(),
                        admin.items("/api/me/sessions")[0]["id"].take(),
                    );
                }
                _ => {}
            }
        }
    }
    let operator = server
        .guest()
        .with_session("/api/session", rig.add_user("ours", "operator"));
    for operation in operations(document) {
        if operation.described["x-role"] == "operator" && operation.method == "GET" {
            check_shape(document, &operation, &operator.get(&operation.path));
        }
    }
    public.sort();
    assert_eq!(
        public,
        [
            "get_site",
            "log_in",
            "request_password_reset",
            "set_password",
            "set_up"
        ]
    );
    assert!(refusals > 150, "{refusals}");
    assert_eq!(all_of_theirs(), before);
}

#[test]
fn a_stream_has_only_its_own_company() {
    let (rig, server, _held, receiver) = start();
    let (their_admin, theirs) = furnish(&rig, &server, MARK, "350000000000001", &receiver);
    let (admin, ours) = furnish(&rig, &server, "ours", "350000000000002", &receiver);
    let events = admin
        .with_header("last-event-id", "0")
        .events("/events")
        .unwrap();
    let mut their_events = their_admin.events("/events").unwrap();

    // Each kind of event happens there first, and then here.
    let happen = |imei, client: &Client, ids: &Ids| {
        drive(&server, imei, &[(now(), 10.12)]);
        wait_until(|| client.items("/violations")[0]["is_ongoing"] == false);
        client
            .post(
                "/acknowledgements",
                json!({"violation_ids": [ids["violation"]]}),
            )
            .ok();
    };
    happen("350000000000001", &their_admin, &theirs);
    their_events.find(|it| it.name == "acknowledged").unwrap();
    happen("350000000000002", &admin, &ours);

    let mut seen = Vec::new();
    for event in events {
        let subjects = event.data.as_array().cloned().unwrap_or(vec![
            event.data.get("violation").unwrap_or(&event.data).clone(),
        ]);
        assert!(
            subjects
                .iter()
                .all(|it| it["vehicle_id"] == ours["vehicle"]),
            "{event:?}"
        );
        if *seen.push_mut(event.name) == "acknowledged" {
            break;
        }
    }
    seen.sort();
    seen.dedup();
    assert_eq!(seen, ["acknowledged", "positions", "violation"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn server_the_walls_stand_in_postgres() {
    use_postgres();
    every_route_keeps_to_its_company_its_role_and_its_document();
}
