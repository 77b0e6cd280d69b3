use std::sync::Arc;

use casement_protocol::{ErrorCode, User};

use crate::{Link, Result};

/// Who is asking, as authentication established it.
#[derive(Clone)]
pub struct Caller {
    pub subject: Subject,
    pub admin: bool,
    /// May decide other people's calls that need a second person.
    pub approver: bool,
    /// The socket that the request came over.
    pub link: Option<Arc<Link>>,
}

#[derive(Clone)]
pub enum Subject {
    /// A person with a token.
    Person(User),
    /// A backend, trusted for every user of its tenant, that may have named one of them.
    Backend { tenant: Arc<str>, user: Option<User> },
}

impl Caller {
    pub fn new(subject: Subject) -> Self {
        Self { subject, admin: false, approver: false, link: None }
    }

    pub fn user(&self) -> Result<&User> {
        match &self.subject {
            Subject::Person(user) | Subject::Backend { user: Some(user), .. } => Ok(user),
            Subject::Backend { user: None, .. } => Err(ErrorCode::MissingParameter.because("`UserId` is missing.")),
        }
    }

    pub fn is_backend(&self) -> bool {
        matches!(self.subject, Subject::Backend { .. })
    }

    pub(crate) fn acts_for(&self, owner: &User) -> bool {
        match &self.subject {
            Subject::Person(user) | Subject::Backend { user: Some(user), .. } => user == owner,
            Subject::Backend { tenant, user: None } => owner.tenant() == Some(tenant),
        }
    }

    /// The user, or `tenant:` for a backend that named none. Used where no owner is known.
    pub(crate) fn name(&self) -> String {
        match &self.subject {
            Subject::Person(user) | Subject::Backend { user: Some(user), .. } => user.key().into(),
            Subject::Backend { tenant, user: None } => format!("{tenant}:"),
        }
    }

    pub(crate) fn link(&self) -> Result<&Arc<Link>> {
        self.link.as_ref().ok_or_else(|| ErrorCode::InvalidAction.because("This action works only over a socket."))
    }
}
