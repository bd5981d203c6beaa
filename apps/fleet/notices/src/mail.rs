//! Plain-text mail, through the operator's SMTP server.

use std::sync::Arc;
use std::time::Duration;

use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::message::{Mailbox, Message};
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{Tls, TlsParameters};
use lettre::{Address, SmtpTransport, Transport};

use crate::Error;
use crate::smtp_server::{PASSWORD_VARIABLE, Privacy, SmtpServer};

/// For connecting, and for each answer of the server.
const TIMEOUT: Duration = Duration::from_secs(20);
const LONGEST_ADDRESS: usize = 254;

#[derive(clap::Args, Clone, Default)]
#[command(about = None, long_about = None, next_help_heading = "Mail and webhooks")]
pub struct MailOptions {
    /// The server that sends mail: smtp://USER@HOST:PORT (STARTTLS) or smtps://USER@HOST:PORT.
    /// The password is read from FLEET_SMTP_PASSWORD. Add ?tls=none for a server without TLS
    #[arg(long, value_name = "URL", requires = "mail_from")]
    pub smtp: Option<String>,
    /// The sender of mail, as `ADDRESS` or `NAME <ADDRESS>`
    #[arg(long, value_name = "ADDRESS", requires = "smtp")]
    pub mail_from: Option<String>,
}

impl MailOptions {
    /// Checks the settings, without connecting. `None` if mail is not set up.
    pub fn open(&self) -> Result<Option<Mailer>, Error> {
        let Some(url) = &self.smtp else {
            return Ok(None);
        };
        let server = SmtpServer::parse(url)?;
        let from = self.mail_from.as_deref().unwrap_or_default();
        let from = from.parse().map_err(|_| {
            Error::permanent(format_args!("--mail-from {from:?} is not a mail address"))
        })?;
        let parameters = || {
            TlsParameters::new(server.host.clone()).map_err(|error| {
                Error::permanent(format_args!("cannot use TLS for --smtp: {error}"))
            })
        };
        let mut transport = SmtpTransport::builder_dangerous(&server.host)
            .port(server.port)
            .timeout(Some(TIMEOUT))
            .tls(match server.privacy {
                Privacy::Tls => Tls::Wrapper(parameters()?),
                Privacy::StartTls => Tls::Required(parameters()?),
                Privacy::Plain => Tls::None,
            });
        if let Some(user) = server.user {
            transport = transport.credentials(Credentials::new(user, password()?));
        }
        Ok(Some(Mailer {
            transport: Arc::new(transport.build()),
            from,
        }))
    }
}

fn password() -> Result<String, Error> {
    let password = std::env::var(PASSWORD_VARIABLE).ok();
    password.filter(|text| !text.is_empty()).ok_or_else(|| {
        Error::permanent(format_args!(
            "--smtp names a user, so {PASSWORD_VARIABLE} must hold the password"
        ))
    })
}

#[derive(Clone)]
pub struct Mailer {
    transport: Arc<SmtpTransport>,
    from: Mailbox,
}

impl Mailer {
    /// Returns once the server has taken the mail. The subject and the text may hold anything.
    pub fn send(&self, to: &str, subject: &str, text: &str) -> Result<(), Error> {
        let message = self.compose(to, subject, text)?;
        self.transport.send(&message).map(drop).map_err(|error| {
            let message = one_line(&format!("the mail server did not take it: {error}"));
            match error.is_permanent() || error.is_client() {
                true => Error::permanent(message),
                false => Error::passing(message),
            }
        })
    }

    fn compose(&self, to: &str, subject: &str, text: &str) -> Result<Message, Error> {
        // Keeps out-of-office replies away.
        let automatic = HeaderName::new_from_ascii_str("Auto-Submitted");
        Message::builder()
            .from(self.from.clone())
            .to(Mailbox::new(None, address(to)?))
            // A reader would decode `=?…?=` to whatever it stands for, line ends too.
            .subject(one_line(subject).replace("=?", "= ?"))
            .message_id(None)
            .raw_header(HeaderValue::new(automatic, "auto-generated".into()))
            .header(ContentType::TEXT_PLAIN)
            .body(
                text.lines()
                    .map(|line| one_line(line) + "\n")
                    .collect::<String>(),
            )
            .map_err(|error| Error::permanent(format_args!("cannot write the mail: {error}")))
    }
}

/// Takes one bare address, such as `admin@example.com`.
pub fn check_address(text: &str) -> Result<(), Error> {
    address(text).map(drop)
}

fn address(text: &str) -> Result<Address, Error> {
    // Quotes, routes and address literals are legal, but serve only to mislead a relay.
    let is_odd = |c: char| c.is_whitespace() || "\"[:%!".contains(c);
    let is_plain = text.len() <= LONGEST_ADDRESS && !text.contains(is_odd);
    (text.parse().ok().filter(|_| is_plain)).ok_or_else(|| {
        Error::permanent("that is not a mail address, which looks like admin@example.com")
    })
}

/// Puts a space for whatever would end a line, or turn the rest of it round.
pub fn one_line(text: &str) -> String {
    let is_layout = |c: char| matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|c: char| c.is_control() || is_layout(c), " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(from: &str) -> MailOptions {
        MailOptions {
            smtp: Some("smtp://127.0.0.1".into()),
            mail_from: Some(from.into()),
        }
    }

    #[test]
    fn mail_is_off_without_a_server_and_needs_a_sender() {
        assert!(MailOptions::default().open().unwrap().is_none());
        let error = options("fleet").open().err().unwrap();
        assert_eq!(
            error.to_string(),
            "--mail-from \"fleet\" is not a mail address"
        );
    }

    #[test]
    fn text_cannot_become_a_header() {
        let mailer = options("Fleet <fleet@example.com>")
            .open()
            .unwrap()
            .unwrap();
        let hostile = "a\r\nBcc: b@example.com\rc";
        let message = mailer
            .compose("admin@example.com", hostile, hostile)
            .unwrap();
        assert_eq!(message.envelope().to().len(), 1);
        let text = String::from_utf8(message.formatted()).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        assert!(
            head.contains("Subject: a  Bcc: b@example.com c\r\n"),
            "{head}"
        );
        assert!(!head.contains("\nBcc"), "{head}");
        assert_eq!(body, "a\r\nBcc: b@example.com c\r\n");
    }

    #[test]
    fn an_address_is_one_and_bare() {
        for good in [
            "admin@example.com",
            "a.b+c@mail.example.co.jp",
            "root@localhost",
        ] {
            assert_eq!(check_address(good), Ok(()));
        }
        for bad in [
            "",
            "admin",
            "admin@",
            "a@example.com,b@example.com",
            "a@example.com\r\nBcc: b@example.com",
            "Admin <admin@example.com>",
            "\"a b\"@example.com",
            "admin@[127.0.0.1]",
            "a%example.org@example.com",
        ] {
            assert!(check_address(bad).unwrap_err().is_permanent(), "{bad}");
        }
    }
}
