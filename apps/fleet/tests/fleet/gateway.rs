//! Who is let in, what bad devices cost, and what survives a crash.

use std::io::Read;
use std::net::{SocketAddr, UdpSocket};
use std::process::Stdio;

use fleet::master::{Device, NOBODY, Store};
use fleet::raw_log::{Content, Item, RawLog, Retention};
use fleet::time::now;
use fleet_protocols::Format;
use rainband_rig::wait_until;

use crate::rig::*;

const IMEI: &str = "356307042441013";

fn with_a_tracker() -> Rig {
    let rig = Rig::new();
    rig.run(&format!(
        "device set teltonika {IMEI} --company c --vehicle v"
    ));
    rig
}

#[test]
fn an_unknown_device_is_refused_and_listed_until_it_is_registered() {
    let rig = Rig::new();
    let server = rig.serve();
    assert_eq!(server.connect("teltonika").log_in(IMEI), "00");
    assert_eq!(
        server.request("GET", "/?id=phone&lat=1&lon=1", "text/plain", ""),
        400
    );
    let unknown = || pick(&rig.json("device unknown"), "device address");
    wait_until(|| unknown().as_array().unwrap().len() == 2);

    rig.run("device set osmand phone --company c --vehicle v");
    assert_eq!(
        unknown(),
        json!([[format!("teltonika:{IMEI}"), "127.0.0.1"]])
    );
    let status = || server.request("GET", "/?id=phone&lat=1&lon=1", "text/plain", "");
    wait_until(|| status() == 200);
    rig.run("device remove osmand phone");
    wait_until(|| status() == 400);
}

#[test]
fn bad_and_slow_connections_hold_up_no_other() {
    let rig = with_a_tracker();
    let server = rig.serve();
    let _mute = ["teltonika", "jt808", "osmand"].map(|protocol| server.connect(protocol));
    let packet = teltonika_packet(&[(monday("10:00"), 10.0)]);
    let mut halting = server.connect("teltonika");
    halting.log_in(IMEI);
    halting.send(&packet[..20]);

    let mut endless = server.connect("teltonika");
    endless.log_in(IMEI);
    endless.send(&[0, 0, 0, 0, 0x7f, 0, 0, 0]);
    assert_eq!(endless.0.read(&mut [0; 8]).unwrap_or(0), 0);
    assert_eq!(
        server.request("POST", "/", "application/json", &" ".repeat(70_000)),
        413
    );

    let (mut good, mut damaged) = (server.connect("teltonika"), packet.clone());
    good.log_in(IMEI);
    damaged[15] ^= 1;
    good.send(&[damaged, packet].concat());
    assert_eq!(good.answer(8), "0000000000000001");
    server.stop();
    assert_eq!(rig.show("report", "date fixes"), json!([["2024-03-04", 1]]));
}

#[test]
fn a_datagram_is_answered_and_survives_a_kill_right_after() {
    let rig = with_a_tracker();
    let server = rig.serve();
    let packet = teltonika_packet(&[(monday("10:00"), 10.0), (monday("10:01"), 10.01)]);
    let rest = [
        &[0xca, 0xfe, 1, 7, 0, 15],
        IMEI.as_bytes(),
        &packet[8..packet.len() - 4],
    ]
    .concat();
    let (socket, mut reply) = (UdpSocket::bind("127.0.0.1:0").unwrap(), [0; 7]);
    let datagram = [&(rest.len() as u16).to_be_bytes(), &rest[..]].concat();
    socket
        .send_to(&datagram, server.address("teltonika"))
        .unwrap();
    socket
        .set_read_timeout(Some(std::time::Duration::from_secs(120)))
        .unwrap();
    socket.recv(&mut reply).unwrap();
    drop(server);
    assert_eq!(hex::encode(reply), "0005cafe010702");
    rig.serve().stop();
    assert_eq!(rig.show("report", "fixes distance_km"), json!([[2, 1.112]]));
}

#[test]
fn wrong_clocks_are_listed_and_spoil_nothing() {
    let rig = with_a_tracker();
    let (server, time) = (rig.serve(), now() / DAY * DAY - 12 * HOUR);
    let mut link = server.connect("teltonika");
    link.log_in(IMEI);
    let rolled_over = time + MINUTE - 1024 * 7 * DAY;
    link.send(&teltonika_packet(&[
        (time, 10.0),
        (0, 50.0),
        (now() + 8 * HOUR, 60.0),
        (rolled_over, 10.01),
    ]));
    assert_eq!(link.answer(4), "00000004");
    server.stop();
    assert_eq!(rig.show("report", "fixes distance_km"), json!([[2, 1.112]]));
    assert_eq!(
        rig.show("status", "time lon"),
        json!([[text(time + MINUTE), 10.01]])
    );
    let faults = rig.json("device faults");
    assert_eq!(pick(&faults, "kind"), json!([["clock"]]));
    assert!(
        faults[0]["cause"]
            .as_str()
            .unwrap()
            .contains("is the time zone right")
    );
}

#[test]
fn a_device_that_has_been_moved_gives_each_fix_to_the_vehicle_of_its_time() {
    let rig = with_a_tracker();
    rig.run("vehicle set w --company c");
    rig.run(&format!(
        "device set teltonika {IMEI} --company c --vehicle w --from 2024-03-04T10:01"
    ));
    let server = rig.serve();
    let mut link = server.connect("teltonika");
    link.log_in(IMEI);
    link.send(&teltonika_packet(&[
        (monday("10:02"), 10.02),
        (monday("10:00"), 10.0),
        (monday("10:01"), 10.01),
    ]));
    link.answer(4);
    server.stop();
    assert_eq!(
        rig.show("report", "vehicle fixes"),
        json!([["v", 1], ["w", 2]])
    );
    assert_eq!(
        rig.show("status", "status"),
        json!([["silent"], ["driving"]])
    );
}

#[test]
fn a_device_that_says_nothing_more_becomes_silent() {
    let rig = with_a_tracker();
    let device = Store::open(rig.home())
        .unwrap()
        .view()
        .require::<Device>(NOBODY, &format!("teltonika:{IMEI}"));
    let keeper = RawLog::open(rig.data(), Retention::KEEP_ALL).unwrap();
    let ticket = keeper.log.intake.appender().append(&Item {
        content: Content::Message(Format::Heartbeat),
        subject: device.unwrap(),
        received: now() - fleet::analysis::SILENCE + 2 * SECOND,
        payload: &[],
    });
    tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap()
        .block_on(keeper.log.intake.durable(ticket));
    drop(keeper);
    assert_eq!(rig.show("status", "status"), json!([["unheard"]]));

    let server = rig.serve();
    wait_until(|| rig.show("status", "status") == json!([["silent"]]));
    let mut link = server.connect("teltonika");
    link.log_in(IMEI);
    link.send(&[0xff]);
    wait_until(|| rig.show("status", "status") == json!([["stopped"]]));
}

#[test]
fn records_are_written_while_the_service_runs() {
    let rig = with_a_tracker();
    let server = rig.serve();
    let mut link = server.connect("teltonika");
    link.log_in(IMEI);
    link.send(&teltonika_packet(&[
        (monday("10:00"), 10.0),
        (monday("10:01"), 10.01),
    ]));
    wait_until(|| rig.show("report", "distance_km") == json!([[1.112]]));
    rig.refuses(
        "serve --console off --teltonika 127.0.0.1:0 --jt808 127.0.0.1:0 --osmand 127.0.0.1:0",
        "another `fleet serve`",
    );
}

#[test]
fn kills_under_load_with_a_small_raw_log_lose_and_double_nothing() {
    let rig = Rig::new();
    // On an address of its own, nothing else takes its ports between a kill and the next start.
    let start = |addresses| rig.serve_on(addresses, "--raw-limit 64KiB");
    let mut server = start([SocketAddr::from(([127, 0, 11, 1], 0)); 3]);
    let addresses @ [teltonika, jt808, osmand] =
        ["teltonika", "jt808", "osmand"].map(|it| server.address(it));
    let simulate = format!(
        "simulate --vehicles 32 --companies 2 --backlog 2m --newest-first --for 6s --patience 120s --json \
         --teltonika {teltonika} --jt808 {jt808} --osmand {osmand}"
    );
    let simulator = rig
        .command(&simulate)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    for pause in [900, 1300, 700] {
        std::thread::sleep(std::time::Duration::from_millis(pause));
        drop(server);
        server = start(addresses);
    }
    let summary: Value =
        serde_json::from_slice(&simulator.wait_with_output().unwrap().stdout).unwrap();
    let records = rig.database("records");
    let number = |query| records.value::<Option<i64>>(query, ()).unwrap().flatten();
    let sent = summary["fixes"].as_i64();
    assert!(
        sent > Some(32 * 120) && summary["acknowledged"] == summary["fixes"],
        "{summary}"
    );
    wait_until(|| number("SELECT sum(fixes) FROM work_sheets") >= sent);
    server.stop();
    assert_eq!(number("SELECT sum(fixes) FROM work_sheets"), sent);
    assert_eq!(number("SELECT sum(fixes) FROM years"), sent);
    assert_eq!(number("SELECT sum(fixes) FROM hours"), sent);
    assert!(!rig.data().join("raw/00000000000000000000.log").exists());
}
