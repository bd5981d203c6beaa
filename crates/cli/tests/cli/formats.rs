//! Formats, in and out, and the connectors that need no server.

use crate::rig::{Project, free_address, post};

const PRICES: &str = "
sources: {in: {files: in.csv, parse: {format: csv, types: {unit_price: float, quantity: int}}}}
steps: {kept: {select: [code, unit_price, quantity]}}
sinks: {out: {stdout: json}}";

#[test]
fn csv_as_a_spreadsheet_saves_it_gives_the_clean_files_records() {
    for text in [
        "code,unit_price,quantity\n007,1.5,2\n",
        "\u{feff}Price list;;\r\n\r\nQuantity;Unit Price;CODE\r\n2.00; 1.50 ;007\r\n;;\r\n",
    ] {
        let project = Project::of(PRICES);
        project.write("in.csv", text);
        assert_eq!(
            project.ok("run").stdout,
            "{\"code\":\"007\",\"unit_price\":1.5,\"quantity\":2}\n"
        );
    }
}

#[test]
fn a_missing_column_or_an_ambiguous_number_is_named() {
    let project = Project::of(PRICES);
    project.write("in.csv", "article,unit_price,quantity\na,1,2\n");
    project
        .rainband("run")
        .ends_with(1)
        .says("the header has no column `code`");
    project.write("in.csv", "code;unit_price;quantity\na;1,5;2\nb;1;3.000\n");
    assert_eq!(project.ok("run").stdout, "");
    let causes = project.causes();
    assert!(
        causes[0].starts_with("in.csv:2: ")
            && causes[0].contains("`decimal_comma`")
            && causes[1].contains("not a whole number")
    );
    project.edit("format: csv", "format: csv, decimal_comma: true");
    assert_eq!(project.ok("run").json()[0]["unit_price"], 1.5);
}

#[test]
fn a_column_that_is_asked_about_may_be_missing_and_one_without_a_type_is_not_taken_for_a_number() {
    let project = Project::of(PRICES);
    project.write("in.csv", "code,unit_price,quantity\n7,1.5,2\n");
    project.edit(
        "select: [code, unit_price, quantity]",
        "set: {off: 'has(record.off) ? int(off) : 0'}",
    );
    assert_eq!(project.ok("run").json()[0]["off"], 0);
    project.edit("has(record.off)", "code == 7");
    project.rainband("run").ends_with(2).says("`code` is text");
}

#[test]
fn an_access_log_has_all_of_its_fields() {
    let project = Project::of(
        "{sources: {in: {files: in.log, parse: access_log}}, sinks: {out: {stdout: csv}}}",
    );
    project.write(
        "in.log",
        "::1 - ann [31/Jan/2027:10:30:00 +0100] \"GET /a?b=c HTTP/1.1\" 200 5 \"/from\" \"=cmd()\"\n\n\
         192.0.2.1 - - [31/Jan/2027:10:30:00 +0000] \"-\" 408 -\n",
    );
    assert_eq!(
        project.ok("run").stdout,
        "client,user,time,method,path,query,status,bytes,referrer,agent\n\
         ::1,ann,2027-01-31T09:30:00Z,GET,/a,b=c,200,5,/from,'=cmd()\n\
         192.0.2.1,,2027-01-31T10:30:00Z,,,,408,0,,\n"
    );
}

#[test]
fn a_spool_goes_to_rolling_files_and_deletes_rows() {
    let project = Project::of(
        "sources: {in: {spool: {directory: spool, quiet_for: 0s, until_empty: true, move_to: done}, parse: json}}
sinks:
  copy: {files: {directory: out, format: csv, columns: [k, v], delimiter: ';'}}
  table:
    sqlite: {path: db, set_up: 'CREATE TABLE t (k PRIMARY KEY, v)', table: t, key: k, columns: v, delete_when: '!has(record.v)'}",
    );
    project.write(
        "spool/a",
        "{\"k\":1,\"v\":\"a\"}\n{\"k\":2,\"v\":[1]}\n{\"k\":1}\n",
    );
    project.ok("run");
    let files = project
        .path("out")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let texts = files.filter_map(|path| std::fs::read_to_string(path).ok());
    assert_eq!(Vec::from_iter(texts), ["k;v\n1;a\n2;[1]\n1;\n"]);
    assert_eq!(project.sqlite("db", "SELECT * FROM t"), ["2|[1]"]);
    assert!(project.path("done/a").exists());
}

#[test]
fn one_topologys_webhook_feeds_anothers_listener() {
    let address = free_address();
    let [receiver, sender] = [
        "sources: {in: {http: {address: '${ADDRESS}', bearer: '${TOKEN}'}}}
sinks: {out: {sqlite: {path: db, set_up: 'CREATE TABLE t (line)', table: t, columns: line}}}",
        "sources: {in: {files: in.txt}}
sinks: {out: {http: {url: 'http://${ADDRESS}/', bearer: {file: token}, batch: 2}}}",
    ]
    .map(|text| {
        Project::of(text)
            .with("ADDRESS", &address)
            .with("TOKEN", "sesame")
    });
    let mut process = receiver.spawn("run");
    process.wait_until(|| std::net::TcpStream::connect(&address).is_ok());
    assert!(!post(&address, "/", "{\"line\": \"no token\"}"));
    sender.write("token", "sesame\n");
    sender.write("in.txt", "a\nb\nc\n");
    sender.ok("run");
    process.wait_until(|| receiver.sqlite("db", "SELECT * FROM t") == ["a", "b", "c"]);
}
