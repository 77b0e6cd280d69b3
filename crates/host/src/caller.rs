use std::sync::Arc;

use casement_protocol::{ErrorCode, User};
use serde::{Deserialize, Serialize};

use crate::{Link, PluginPolicy, Result};

/// Who is asking, as authentication established it, on this node or another.
#[derive(Clone, Serialize, Deserialize)]
pub struct Caller {
    pub subject: Subject,
    pub admin: bool,
    /// May decide other people's calls that need a second person.
    pub approver: bool,
    pub groups: Arc<[String]>,
    /// The socket that the request came over.
    #[serde(skip)]
    pub link: Option<Arc<Link>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Subject {
    /// A person with a token.
    Person(User),
    /// A backend, trusted for every user of its tenant, that may have named one of them.
    Backend { tenant: Arc<str>, user: Option<User> },
}

/// A user as plugins are opened or closed to them.
#[derive(Clone)]
pub(crate) struct Member {
    pub user: User,
    /// `None` is a member of every group.
    groups: Option<Arc<[String]>>,
}

impl Subject {
    pub(crate) fn user(&self) -> Option<&User> {
        match self {
            Self::Person(user) => Some(user),
            Self::Backend { user, .. } => user.as_ref(),
        }
    }
}

impl Member {
    /// Casement itself, when it asks a plugin on nobody's behalf. No real user has this key.
    pub fn nobody() -> Self {
        Self { user: User::from_key(":casement"), groups: None }
    }

    pub fn may_use(&self, policy: &PluginPolicy) -> bool {
        let both = self.groups.as_ref().zip(policy.groups.as_ref());
        both.is_none_or(|(own, admitted)| own.iter().any(|group| admitted.contains(group)))
    }
}

impl Caller {
    pub(crate) fn member(&self) -> Member {
        self.member_as(&User::from_key(&self.name()))
    }

    /// For an owner whom this caller acts for.
    pub(crate) fn member_as(&self, owner: &User) -> Member {
        Member { user: owner.clone(), groups: Some(self.groups.clone()) }
    }

    /// An admin may look at every plugin, though not use it.
    pub(crate) fn onlooker(&self) -> Member {
        let member = self.member();
        Member { groups: member.groups.filter(|_| !self.admin), ..member }
    }

    pub fn new(subject: Subject) -> Self {
        Self { subject, admin: false, approver: false, groups: Arc::default(), link: None }
    }

    pub fn user(&self) -> Result<&User> {
        self.subject.user().ok_or_else(|| ErrorCode::MissingParameter.because("`UserId` is missing."))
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
    pub fn name(&self) -> String {
        match &self.subject {
            Subject::Person(user) | Subject::Backend { user: Some(user), .. } => user.key().into(),
            Subject::Backend { tenant, user: None } => format!("{tenant}:"),
        }
    }

    pub(crate) fn link(&self) -> Result<&Arc<Link>> {
        self.link.as_ref().ok_or_else(|| ErrorCode::InvalidAction.because("This action works only over a socket."))
    }
}
