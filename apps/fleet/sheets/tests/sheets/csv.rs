use fleet_sheets::{Error, MOST_BYTES, MOST_ROWS};

use crate::{FIELDS, read, rows};

#[test]
fn all_ways_to_save_a_table_agree() {
    let utf16 = "\u{feff}Vehicle\tIMEI\r\n佐藤号\t12\r\n".encode_utf16();
    let forms = [
        "Vehicle,IMEI\n佐藤号,12".into(),
        "\u{feff}vehicle;imei\r\n佐藤号;12\r\n".into(),
        "sep=;\r\nVehicle;IMEI\r\n佐藤号;12\r\n".into(),
        "\"sep=|\"\nVehicle|IMEI\n佐藤号|12\n".into(),
        "ＩＭＥＩ\t　車両（必須） \r12\t佐藤号\r".into(),
        ",, DEVICE_ID ,,车辆*\n,, \"12\" ,,佐藤号\n,,,,\n".into(),
        "Name,IMEI\n佐藤号,=\"12\"\nName,IMEI\n".into(),
        Vec::from_iter(utf16.flat_map(u16::to_le_bytes)),
    ];
    for form in forms {
        let shown = String::from_utf8_lossy(&form);
        assert_eq!(rows(&form), ["2: 佐藤号|12"], "{shown}");
    }
}

#[test]
fn rows_have_the_numbers_that_a_spreadsheet_shows() {
    let text = "\nVehicle\n\nName,IMEI,Note\na,1,\"two\nlines\"\n\n,,\n\nb\n";
    for end in ["\n", "\r\n", "\r"] {
        assert_eq!(rows(text.replace('\n', end)), ["5: a|1", "9: b|"]);
    }
}

#[test]
fn rulers_dashes_and_a_last_total_are_no_data() {
    let text = "Name,IMEI\n----,----\nTotal,1\na,-\nb,N/A\n合　計,3\n====\n";
    assert_eq!(rows(text), ["3: Total|1", "4: a|", "5: b|"]);
}

#[test]
fn other_columns_are_reported() {
    let sheet = read("No.,Name,,Vehicle\n1,x,note,a\n2,,,\n3,y,,b,c\n").unwrap();
    assert_eq!(sheet.headings, [Some("Vehicle".into()), None]);
    assert_eq!(sheet.ignored_columns, ["No.", "Name", "C"]);
    let rows = Vec::from_iter(sheet.rows.iter().map(|row| (row.number, row.is_too_long)));
    assert_eq!(rows, [(2, false), (4, true)]);
}

#[test]
fn a_long_number_is_whole_or_an_error() {
    let text = "Name;IMEI\na;3.56307E+14\nb;3,56307E+14\nc;3.56307042441013E+14\n\
                d;356307042441013.0\ne;007\nf;#N/A\n";
    let expected = [
        "2: a|Rounded",
        "3: b|Rounded",
        "4: c|356307042441013",
        "5: d|356307042441013",
        "6: e|007",
        "7: f|Failure",
    ];
    assert_eq!(rows(text), expected);
}

#[test]
fn text_is_in_the_given_encoding_or_refused() {
    let (bytes, ..) = encoding_rs::SHIFT_JIS.encode("車両\n髙橋号\n");
    assert_eq!(read(&bytes), Err(Error::Encoding("UTF-8")));
    let given = |bytes| fleet_sheets::read(bytes, &FIELDS, encoding_rs::SHIFT_JIS).unwrap();
    assert_eq!(given(&bytes).rows[0].values[0].to_string(), "髙橋号");
    assert_eq!(given("\u{feff}車両\n髙橋号\n".as_bytes()), given(&bytes));
}

#[test]
fn a_file_that_is_no_table_is_refused_with_its_cause() {
    let refusal = |text: &str| read(text).unwrap_err().to_string();
    assert_eq!(read(" \n\n"), Err(Error::Empty));
    assert!(refusal("List\nTruck;IMEI\na;1").ends_with("has: `Truck`, `IMEI`"));
    assert!(refusal("Name,IMEI,imei\na,1,2").contains("two columns have the heading `IMEI`"));
    assert_eq!(
        read("Name,Note\na,\nb,\"x\nc,y\n"),
        Err(Error::OpenQuote(3))
    );
    assert!(refusal("%PDF\0\u{1}").contains("not an XLSX"));
    assert!(refusal("PK\u{3}\u{4}cut off").contains("damaged"));
}

#[test]
fn the_limits_are_exact() {
    let most = format!("Name\n{}", "a\n".repeat(MOST_ROWS));
    assert_eq!(read(&most).unwrap().rows.len(), MOST_ROWS);
    assert_eq!(read(most + "a"), Err(Error::TooManyRows));
    assert_eq!(read(vec![b'a'; MOST_BYTES + 1]), Err(Error::TooLarge));
}
