//! `fleet serve` with its raw log on sharded MongoDB.

use std::net::SocketAddr;

use rainband_rig::wait_until;
use rainband_services::Scratch;

use super::site::ANY_PORTS;
use crate::rig::*;

#[test]
#[ignore = "needs MongoDB"]
fn server_what_is_acknowledged_counts_once_and_is_kept_until_it_is_cleaned() {
    let log = Scratch::sharded_mongodb();
    let rig = Rig::new().with_raw_log(&log.url);
    rig.run("device set osmand phone --company c --vehicle v");
    let server = rig.serve();
    let [teltonika, jt808, osmand] = ["teltonika", "jt808", "osmand"].map(|it| server.address(it));
    let summary = rig.json(&format!(
        "simulate --vehicles 12 --companies 2 --backlog 1m --for 2s --patience 120s \
         --teltonika {teltonika} --jt808 {jt808} --osmand {osmand}"
    ));
    let sent = summary["fixes"].as_i64().unwrap();
    assert!(
        sent > 12 * 60 && summary["acknowledged"] == sent,
        "{summary}"
    );
    server.report("phone", monday("10:00"), "lat=1&lon=2");
    drop(server);

    let stray = Rig::new().with_raw_log(&log.url);
    let serve = format!("serve --console off {ANY_PORTS}");
    stray.refuses(&serve, "belongs to the installation");

    let raw = |times| rig.json(&format!("raw --company c --vehicle v {times}"));
    let messages = raw("--from always");
    assert_eq!(messages.as_array().unwrap().len(), 1);
    let payload = hex::decode(messages[0]["hex"].as_str().unwrap()).unwrap();
    assert!(String::from_utf8(payload).unwrap().contains("lat=1&lon=2"));
    assert!(messages[0]["device"].as_str().unwrap().contains("phone"));
    assert_eq!(raw("--from now"), json!([]));
    assert_eq!(raw("--from 2024-03-04 --to 2024-03-05"), json!([]));

    let anywhere = [SocketAddr::from(([127, 0, 0, 1], 0)); 3];
    rig.serve_on(anywhere, "").stop();
    let fixes = rig
        .database("records")
        .value("SELECT sum(fixes) FROM work_sheets", ());
    assert_eq!(fixes.unwrap(), Some(sent + 1));

    let server = rig.serve_on(anywhere, "--raw-retention 0s");
    wait_until(|| raw("--from always") == json!([]));
    server.stop();
}
