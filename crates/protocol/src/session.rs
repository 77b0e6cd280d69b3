wire! {
    pub struct DescribeSessionReply {
        pub version: String,
        pub user_id: String,
        /// Absent in the default tenant.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub tenant: Option<String>,
        pub admin: bool,
        pub approver: bool,
        /// `provider/name`. Absent if no model is configured, in which case only the launcher works.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub model: Option<String>,
    }

    /// The reply to `GET /auth/methods`, which needs no token.
    pub struct SignInMethods {
        /// Whether `GET /auth/login?next=PATH` signs people in through an OpenID provider.
        pub open_id: bool,
    }

    pub struct CreateUserTokenRequest {
        pub user_id: String,
        /// Seconds: 3,600 by default, 30 days at most.
        pub expires_in: Option<u32>,
    }

    pub struct TokenReply {
        pub token: String,
        pub user_id: String,
        /// Unix seconds.
        pub expire_time: i64,
    }
}
