words! {
    ErrorCode {
        InvalidParameter = "InvalidParameter",
        MissingParameter = "MissingParameter",
        ResourceNotFound = "ResourceNotFound",
        /// A turn is already running in the conversation.
        ResourceInUse = "ResourceInUse",
        /// A plugin, model or View could not do what was asked.
        FailedOperation = "FailedOperation",
        /// The user must first connect an account to the plugin.
        NotConnected = "FailedOperation.NotConnected",
        InternalError = "InternalError",
        InvalidAction = "InvalidAction",
        /// Refused by ownership, visibility, policy or a person.
        UnauthorizedOperation = "UnauthorizedOperation",
        RequestLimitExceeded = "RequestLimitExceeded",
        /// The input is larger than the limit that the message names.
        LimitExceeded = "LimitExceeded",
        InvalidAuthorization = "AuthFailure.InvalidAuthorization",
        SecretIdNotFound = "AuthFailure.SecretIdNotFound",
        SignatureExpire = "AuthFailure.SignatureExpire",
        SignatureFailure = "AuthFailure.SignatureFailure",
    }
}

impl ErrorCode {
    pub fn because(self, message: impl Into<String>) -> Error {
        Error { code: self, message: message.into() }
    }

    pub fn http_status(self) -> u16 {
        match self {
            Self::InvalidParameter | Self::MissingParameter => 400,
            Self::InvalidAuthorization | Self::SecretIdNotFound | Self::SignatureExpire | Self::SignatureFailure => 401,
            Self::UnauthorizedOperation => 403,
            Self::ResourceNotFound | Self::InvalidAction => 404,
            Self::ResourceInUse => 409,
            Self::LimitExceeded => 413,
            Self::NotConnected => 424,
            Self::RequestLimitExceeded => 429,
            Self::InternalError => 500,
            Self::FailedOperation => 502,
        }
    }
}

wire! {
    /// Why an action failed.
    #[derive(thiserror::Error)]
    #[error("{message}")]
    #[schema(as = ActionError)]
    pub struct Error {
        pub code: ErrorCode,
        pub message: String,
    }

    /// The body of a failed action.
    pub struct Failure {
        pub error: Error,
    }

    /// Why a chat request was refused, or a turn failed.
    pub struct ChatError {
        /// 400 bad input, 409 a turn is running, 500 internal, 460001 token, 460010 conversation missing or not yours,
        /// 460020 the model failed or timed out, 460031 rate, 460034 too long, 4505004 bad `AppKey`.
        pub code: u32,
        pub message: String,
        pub request_id: String,
    }
}

impl ChatError {
    pub const BAD_APP_KEY: u32 = 4_505_004;

    pub fn new(error: Error, request_id: &str) -> Self {
        let code = match error.code {
            ErrorCode::ResourceNotFound => 460_010,
            ErrorCode::FailedOperation => 460_020,
            ErrorCode::RequestLimitExceeded => 460_031,
            ErrorCode::LimitExceeded => 460_034,
            code if matches!(code.http_status(), 401 | 403) => 460_001,
            code => code.http_status().into(),
        };
        Self { code, message: error.message, request_id: request_id.into() }
    }
}
