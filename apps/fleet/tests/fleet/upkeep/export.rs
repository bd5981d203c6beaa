use std::io::{Cursor, Read};

use rainband_rig::wait_until;

use super::*;

pub(super) fn unzip(bytes: Vec<u8>) -> BTreeMap<String, String> {
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
    let places = 0..zip.len();
    let read = |at| {
        let (mut file, mut content) = (zip.by_index(at).unwrap(), String::new());
        file.read_to_string(&mut content).unwrap();
        (file.name().unwrap().to_string(), content)
    };
    places.map(read).collect()
}

#[test]
fn an_export_has_all_of_its_company_and_no_secret_and_nothing_of_another() {
    let (rig, [_, vehicle]) = two_companies();
    rig.run("company set Leaving --speed-limit 70");
    let path = rig.data().join("export.zip");
    let export = format!("company export Leaving {}", path.display());
    rig.run(&export);
    rig.refuses(&export, "it is there already");
    let files = unzip(std::fs::read(&path).unwrap());
    for (name, content) in &files {
        assert!(
            !content.contains("staying") && !content.contains("argon2"),
            "{name}"
        );
    }

    let things: Value = serde_json::from_str(&files["master-data.json"]).unwrap();
    assert_eq!(
        pick(&things, "kind"),
        json!(
            [
                "company", "vehicle", "driver", "shift", "zone", "device", "device"
            ]
            .map(|it| [it])
        )
    );
    let revised = |thing: usize, field: &str| {
        let revisions = things[thing]["revisions"].as_array().unwrap();
        Value::from_iter(
            revisions
                .iter()
                .map(|it| it["body"].pointer(field).cloned()),
        )
    };
    assert_eq!(
        revised(0, "/thresholds/speed_limit"),
        json!([null, 50.0, 70.0])
    );
    assert_eq!(revised(6, "/vehicle"), json!([vehicle, null]));

    for (table, rows) in records(&rig, vehicle) {
        let lines = files[&format!("records/{table}.csv")].lines();
        assert!(
            !rows.is_empty() && lines.count() == 1 + rows.len(),
            "{table}"
        );
    }
    assert!(files["records/violations.csv"].contains(r#""2024-03-04T08:00:00Z","speeding""#));
    assert!(files["office/users.csv"].contains("leaving@example.com"));
    assert_eq!(
        files.keys().filter(|it| it.starts_with("fixes/")).count(),
        1
    );
    let fixes = Vec::from_iter(files[&format!("fixes/{vehicle}.csv")].lines());
    assert_eq!(fixes.len(), 1 + 7 * 60);
    assert!(
        fixes[2].starts_with(r#""2024-03-04T08:01:00Z",0,10.0089932,60,"#),
        "{}",
        fixes[2]
    );
}

#[test]
fn an_admin_downloads_the_export_and_an_operator_removes_the_company() {
    let (rig, [_, vehicle]) = two_companies();
    let server = rig.serve_web("");
    let [admin, operator] = ["admin", "operator"].map(|role| rig.log_in(&server, "Leaving", role));
    let secret = admin
        .post("/keys", json!({"name": "program", "role": "admin"}))
        .ok()["secret"]
        .take();
    let key = admin.with_key(&secret);
    let download = key.get("/export");
    assert_eq!(download.headers["content-type"], "application/zip");
    let files = unzip(download.bytes);
    assert_eq!(
        files[&format!("fixes/{vehicle}.csv")].lines().count(),
        1 + 7 * 60
    );
    assert!(files["office/keys.csv"].contains("program"));
    assert!(
        !files
            .values()
            .any(|it| it.contains(secret.as_str().unwrap()))
    );

    admin.delete("?name=Leaving").refused(403, "forbidden");
    operator.delete("?name=c").refused(400, "invalid");
    assert_eq!(operator.delete("?name=Leaving").status, 202);
    for caller in [admin, key] {
        caller.get("/api/me").refused(401, "not_logged_in");
    }
    operator.get("").refused(404, "not_found");
    assert_eq!(
        pick(&operator.items("/api/companies"), "name"),
        json!([["c"]])
    );
    assert_ne!(
        server.request("GET", "/?id=leaving-phone&lat=0&lon=10", "text/plain", ""),
        200
    );
    wait_until(|| stored_fixes(&rig, vehicle).is_empty());
    let noted = pick(&operator.items("/api/audit"), "action company_id details");
    assert_eq!(
        noted[0],
        json!(["remove_company", null, {"name": "Leaving"}])
    );
}
