//! What the URL of `--smtp` says.

use std::net::IpAddr;

use percent_encoding::percent_decode_str;
use url::Url;

use crate::Error;

pub const PASSWORD_VARIABLE: &str = "FLEET_SMTP_PASSWORD";

#[derive(Debug, PartialEq)]
pub struct SmtpServer {
    pub host: String,
    pub port: u16,
    pub user: Option<String>,
    pub privacy: Privacy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Privacy {
    Tls,
    StartTls,
    Plain,
}

impl SmtpServer {
    /// Its errors never quote the URL, which may hold a password by mistake.
    pub fn parse(url: &str) -> Result<Self, Error> {
        let refuse = |cause: &str| Error::permanent(format_args!("cannot use --smtp: {cause}"));
        let misshapen = || refuse("it must look like smtp://USER@HOST:PORT or smtps://USER@HOST");
        let url = Url::parse(url).map_err(|_| misshapen())?;
        let host = url.host_str().ok_or_else(misshapen)?;
        let host = host.trim_matches(['[', ']']).to_ascii_lowercase();
        if url.password().is_some() {
            return Err(refuse(&format!(
                "others can see a command line, so put the password in {PASSWORD_VARIABLE}"
            )));
        }
        if !matches!(url.path(), "" | "/") || url.fragment().is_some() {
            return Err(misshapen());
        }
        let is_loopback =
            host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let (privacy, usual_port) = match (url.scheme(), url.query()) {
            ("smtps", None) => (Privacy::Tls, 465),
            ("smtp", None) if is_loopback => (Privacy::Plain, 25),
            ("smtp", None | Some("tls=required")) => (Privacy::StartTls, 587),
            ("smtp", Some("tls=none")) => (Privacy::Plain, 25),
            ("smtp" | "smtps", _) => {
                return Err(refuse(
                    "the only options are ?tls=required and ?tls=none, for smtp://",
                ));
            }
            _ => return Err(misshapen()),
        };
        let user = percent_decode_str(url.username()).decode_utf8();
        let user = user.map_err(|_| refuse("the user's name is not UTF-8"))?;
        Ok(Self {
            host,
            port: url.port().unwrap_or(usual_port),
            user: (!user.is_empty()).then(|| user.into()),
            privacy,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Privacy::*;
    use super::*;

    #[test]
    fn tls_is_required_unless_the_host_is_loopback_or_the_url_says_otherwise() {
        for (url, privacy, port) in [
            ("smtp://mail.example.com", StartTls, 587),
            ("smtp://mail.example.com:25/", StartTls, 25),
            ("smtp://localhost.example.com", StartTls, 587),
            ("smtp://10.0.0.1", StartTls, 587),
            ("smtp://mail.example.com?tls=none", Plain, 25),
            ("smtps://mail.example.com", Tls, 465),
            ("smtps://localhost", Tls, 465),
            ("smtp://LOCALHOST", Plain, 25),
            ("smtp://127.0.0.1:2525", Plain, 2525),
            ("smtp://[::1]", Plain, 25),
            ("smtp://127.0.0.1?tls=required", StartTls, 587),
        ] {
            let server = SmtpServer::parse(url).unwrap();
            assert_eq!((server.privacy, server.port), (privacy, port), "{url}");
        }
    }

    #[test]
    fn a_user_may_be_an_address() {
        for user in ["fleet%40example.com", "fleet@example.com"] {
            let server = SmtpServer::parse(&format!("smtps://{user}@mail.example.com")).unwrap();
            assert_eq!(server.user.unwrap(), "fleet@example.com");
            assert_eq!(server.host, "mail.example.com");
        }
    }

    #[test]
    fn a_bad_url_is_refused_without_being_quoted() {
        for (url, hint) in [
            ("smtp://me:hunter2@mail.example.com", PASSWORD_VARIABLE),
            ("me:hunter2@mail.example.com", "must look like"),
            ("https://hunter2.example.com", "must look like"),
            ("smtp://mail.example.com/hunter2", "must look like"),
            ("smtp://mail.example.com?tls=hunter2", "only options"),
            ("smtps://mail.example.com?tls=none", "only options"),
        ] {
            let message = SmtpServer::parse(url).unwrap_err().to_string();
            assert!(message.contains(hint), "{message}");
            assert!(!message.contains("hunter2"), "{message}");
        }
    }
}
