//! The messages of the protocol, and their framing: JSON, and then a line `end`.

use std::borrow::Cow;

use rainband_record::Datum;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub(crate) const END: &[u8] = b"\nend\n";
pub(crate) const LONGEST_MESSAGE: usize = 64 << 20;

pub(crate) fn write(buffer: &mut Vec<u8>, message: &impl Serialize) {
    serde_json::to_writer(&mut *buffer, message).expect("a message has only what JSON can hold");
    buffer.extend_from_slice(END);
}

/// Cuts a stream of bytes at each line `end`.
#[derive(Default)]
pub(crate) struct Frames {
    bytes: Vec<u8>,
    /// Of the next frame, and of its first line that is not yet complete.
    start: usize,
    line: usize,
    /// No line ends between `line` and here.
    searched: usize,
}

impl Frames {
    /// The buffer to add bytes to.
    pub(crate) fn buffer(&mut self) -> &mut Vec<u8> {
        self.bytes.drain(..self.start);
        self.line -= self.start;
        self.searched -= std::mem::take(&mut self.start);
        &mut self.bytes
    }

    pub(crate) fn next(&mut self) -> Option<&[u8]> {
        while let Some(length) = memchr::memchr(b'\n', &self.bytes[self.searched..]) {
            let end = self.searched + length;
            self.searched = end + 1;
            let line = std::mem::replace(&mut self.line, end + 1);
            if matches!(&self.bytes[line..end], b"end" | b"end\r") {
                return Some(&self.bytes[std::mem::replace(&mut self.start, end + 1)..line]);
            }
        }
        self.searched = self.bytes.len();
        None
    }

    /// What no `end` has followed yet.
    pub(crate) fn rest(&self) -> &[u8] {
        &self.bytes[self.start..]
    }
}

/// What a child says.
#[derive(Debug)]
pub(crate) enum Message {
    Pid,
    Emit(Emit),
    /// With zero for an id that is no number, as all that a bolt is given are.
    Ack(i64),
    Fail(i64),
    Log(log::Level, String),
    Error(String),
    Metric(String, Datum),
    Sync,
    Unknown(String),
}

#[derive(Debug)]
pub(crate) struct Emit {
    pub values: Vec<Datum>,
    pub stream: Option<String>,
    pub task: Option<i64>,
    /// A list of ids, one id, or null.
    pub anchors: Datum,
    /// Kept as text, so that it goes back exactly as it came.
    pub id: Option<Box<RawValue>>,
    pub needs_task_ids: bool,
}

#[derive(Deserialize)]
struct Fields<'a> {
    #[serde(borrow, default)]
    command: Cow<'a, str>,
    pid: Option<u64>,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    tuple: Option<Vec<Datum>>,
    stream: Option<String>,
    task: Option<i64>,
    #[serde(default)]
    anchors: Datum,
    need_task_ids: Option<bool>,
    msg: Option<Datum>,
    level: Option<Datum>,
    name: Option<String>,
    params: Option<Datum>,
}

impl Message {
    fn parse(json: &[u8]) -> Result<Self, String> {
        let json = str::from_utf8(json).map_err(|error| error.to_string())?;
        let fields: Fields = serde_json::from_str(json).map_err(|error| error.to_string())?;
        let id = || {
            fields
                .id
                .map_or("", |id| id.get().trim_matches('"'))
                .parse()
                .unwrap_or(0)
        };
        let text = || match &fields.msg {
            Some(Datum::Text(text)) => text.trim_end().to_string(),
            other => other.as_ref().map(Datum::to_string).unwrap_or_default(),
        };
        Ok(match &*fields.command {
            "emit" => {
                let task = fields.task.filter(|&task| task != 0);
                Self::Emit(Emit {
                    values: fields.tuple.ok_or("an emit needs a `tuple`")?,
                    stream: fields.stream,
                    task,
                    anchors: fields.anchors,
                    id: fields.id.map(RawValue::to_owned),
                    needs_task_ids: task.is_none() && fields.need_task_ids != Some(false),
                })
            }
            "ack" => Self::Ack(id()),
            "fail" => Self::Fail(id()),
            "sync" => Self::Sync,
            "log" => Self::Log(level(fields.level.as_ref()), text()),
            "error" => Self::Error(text()),
            "metrics" => Self::Metric(fields.name.unwrap_or_default(), fields.params.into()),
            "" if fields.pid.is_some() => Self::Pid,
            "" => return Err("it has no `command`".into()),
            other => Self::Unknown(other.into()),
        })
    }

    /// Splits a frame into the text that a stray `print` has put first, and its message.
    ///
    /// What looks like a message and cannot be read is an error, since it may be an emit.
    pub(crate) fn find(frame: &[u8]) -> Result<(&[u8], Option<Self>), String> {
        let problem = match Self::parse(frame) {
            Ok(message) => return Ok((&[], Some(message))),
            Err(problem) => problem,
        };
        match last_object(frame).and_then(|at| Some((at, Self::parse(&frame[at..]).ok()?))) {
            Some((at, message)) => Ok((&frame[..at], Some(message))),
            None if memchr::memmem::find(frame, b"\"command\"").is_none() => Ok((frame, None)),
            None => Err(format!("{problem}: {}", excerpt(frame.trim_ascii()))),
        }
    }
}

/// Where the JSON object that ends the text starts. It goes backwards, as anything may come first.
fn last_object(text: &[u8]) -> Option<usize> {
    let (mut depth, mut is_quoted) = (0_isize, false);
    (0..text.len()).rfind(|&at| {
        match text[at] {
            b'"' => {
                let escapes = text[..at].iter().rev().take_while(|&&byte| byte == b'\\');
                is_quoted ^= escapes.count().is_multiple_of(2);
            }
            b'}' if !is_quoted => depth += 1,
            b'{' if !is_quoted => depth -= 1,
            _ => {}
        }
        text[at] == b'{' && !is_quoted && depth == 0
    })
}

fn level(level: Option<&Datum>) -> log::Level {
    match level {
        Some(Datum::Int(0)) => log::Level::Trace,
        Some(Datum::Int(1)) => log::Level::Debug,
        Some(Datum::Int(3)) => log::Level::Warn,
        Some(Datum::Int(4)) => log::Level::Error,
        _ => log::Level::Info,
    }
}

/// Enough of a text for one line of the log.
pub(crate) fn excerpt(text: &[u8]) -> String {
    const LONGEST: usize = 2000;
    let shown = String::from_utf8_lossy(&text[..text.len().min(LONGEST)]);
    match text.len() {
        ..=LONGEST => shown.into(),
        length => format!("{shown}... ({length} bytes)"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_the_same_however_the_bytes_arrive() {
        let bytes = b"{\n\"a\": \"end\"\n}\nend\nend\nthe end\n[]\r\nend\r\nrest\nen";
        for size in 1..bytes.len() {
            let (mut frames, mut found) = (Frames::default(), Vec::new());
            for chunk in bytes.chunks(size) {
                frames.buffer().extend(chunk);
                while let Some(frame) = frames.next() {
                    found.push(String::from_utf8(frame.into()).unwrap());
                }
            }
            assert_eq!(found, ["{\n\"a\": \"end\"\n}\n", "", "the end\n[]\r\n"]);
            assert_eq!(frames.rest(), b"rest\nen");
        }
    }

    #[test]
    fn a_message_is_found_behind_any_stray_text() {
        let emit = "{\"command\": \"emit\",\n\"tuple\": [{\"command\": \"sync\"}, \"{\"]}\n";
        for stray in ["", "hello\n", "no newline", "{'a': 1}\n{", "{\"pid\": 1}\n"] {
            let frame = format!("{stray}{emit}");
            let (text, message) = Message::find(frame.as_bytes()).unwrap();
            assert_eq!(text, stray.as_bytes());
            assert!(matches!(message, Some(Message::Emit(emit)) if emit.values.len() == 2));
        }
        assert!(matches!(
            Message::find(b"just text\n"),
            Ok((b"just text\n", None))
        ));
    }

    #[test]
    fn a_message_of_any_number_of_objects_is_found_behind_stray_text() {
        let objects = r#"{"a": "\"}\\"},"#.repeat(11_000);
        let frame = format!("say \"hi\n{{\"command\": \"emit\", \"tuple\": [{objects} 1]}}\n");
        let (text, message) = Message::find(frame.as_bytes()).unwrap();
        assert_eq!(text, b"say \"hi\n");
        assert!(matches!(message, Some(Message::Emit(emit)) if emit.values.len() == 11_001));
    }

    #[test]
    fn a_broken_message_is_not_taken_for_stray_text() {
        for emit in [
            r#"{"command": "emit", "tuple": [NaN]}"#,
            r#"{"command": "emit"}"#,
        ] {
            assert!(Message::find(emit.as_bytes()).unwrap_err().contains(emit));
        }
    }

    #[test]
    fn fuzz_messages() {
        let said = r#"{"pid": 12}
end
stray {text
{"command": "emit", "tuple": [1, -2.5, "é", {"a": [null]}], "anchors": ["17"], "task": 3, "id": 4}
end
{"command": "ack", "id": "17"}
end
{"command": "log", "msg": "a", "level": 3}
end
{"command": "metrics", "name": "n", "params": 2}
end
"#;
        rainband_fuzz::rounds(200, |random| {
            let (mut frames, mut are_read) = (Frames::default(), true);
            for chunk in rainband_fuzz::garble(said, random).chunks(random.usize(1..200)) {
                frames.buffer().extend(chunk);
                while let Some(frame) = frames.next() {
                    are_read &= Message::find(frame).is_ok();
                }
            }
            are_read
        });
    }

    #[test]
    fn only_an_ordinary_emit_that_does_not_decline_them_needs_task_ids() {
        for (fields, expected) in [
            ("", true),
            (r#","task":0"#, true),
            (r#","task":null,"need_task_ids":null"#, true),
            (r#","need_task_ids":false"#, false),
            (r#","task":3,"need_task_ids":true"#, false),
        ] {
            let json = format!(r#"{{"command":"emit","tuple":[]{fields}}}"#);
            let message = Message::parse(json.as_bytes());
            assert!(matches!(message, Ok(Message::Emit(emit)) if emit.needs_task_ids == expected));
        }
    }
}
