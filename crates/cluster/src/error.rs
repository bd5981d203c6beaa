use std::fmt::Display;

/// Why a cluster has not done something. Each variant holds a whole message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// What was asked for cannot work.
    #[error("{0}")]
    Invalid(String),
    /// There is no such topology or node.
    #[error("{0}")]
    Unknown(String),
    /// It does not fit what the cluster is doing now.
    #[error("{0}")]
    Conflict(String),
    /// ZooKeeper, the store or a disk has failed, and it is worth trying again.
    #[error("{0}")]
    Unavailable(String),
}

impl Error {
    /// For `map_err`.
    pub(crate) fn at<E: Display>(what: impl Display) -> impl Fn(E) -> Self {
        move |cause| Self::Unavailable(format!("{what}: {cause}"))
    }

    pub(crate) fn invalid(cause: impl Display) -> Self {
        Self::Invalid(cause.to_string())
    }
}

impl From<zookeeper_client::Error> for Error {
    fn from(error: zookeeper_client::Error) -> Self {
        match error {
            zookeeper_client::Error::NoAuth => Self::Invalid(
                "ZooKeeper refuses these credentials: its root was made with others".into(),
            ),
            other => Self::Unavailable(format!("ZooKeeper: {other}")),
        }
    }
}
