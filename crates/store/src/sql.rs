//! Binding values and reading cells.

use std::{borrow::Cow, str::FromStr, sync::Arc};

use casement_protocol::{ConversationId, MessageId, RecordId, ThreadId, User};
use sqlx::{
    Any, Row,
    any::{AnyArguments, AnyRow},
};

use crate::Result;

pub(crate) type Query = sqlx::query::Query<'static, Any, AnyArguments>;

/// A statement with its values bound to `$1`, `$2` and so on.
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {{
        let query: $crate::sql::Query = sqlx::query($text);
        $(let query = $crate::sql::Bind::bind_to(&$value, query);)*
        query
    }};
}
pub(crate) use sql;

pub(crate) trait Bind {
    fn bind_to(&self, query: Query) -> Query;

    fn bind_null(query: Query) -> Query {
        query.bind(None::<String>)
    }
}

impl Bind for str {
    fn bind_to(&self, query: Query) -> Query {
        query.bind(escape(self).into_owned())
    }
}

impl Bind for i64 {
    fn bind_to(&self, query: Query) -> Query {
        query.bind(*self)
    }

    fn bind_null(query: Query) -> Query {
        query.bind(None::<i64>)
    }
}

impl<T: Bind + ?Sized> Bind for &T {
    fn bind_to(&self, query: Query) -> Query {
        (**self).bind_to(query)
    }

    fn bind_null(query: Query) -> Query {
        T::bind_null(query)
    }
}

impl<T: Bind> Bind for Option<T> {
    fn bind_to(&self, query: Query) -> Query {
        match self {
            Some(value) => value.bind_to(query),
            None => T::bind_null(query),
        }
    }
}

macro_rules! bind_as_text {
    ($($type:ty => $method:ident),*) => {$(
        impl Bind for $type {
            fn bind_to(&self, query: Query) -> Query {
                str::bind_to(self.$method(), query)
            }
        }
    )*};
}

bind_as_text!(
    String => as_str, Arc<str> => as_ref, User => key,
    ConversationId => as_str, RecordId => as_str, MessageId => as_str, ThreadId => as_str
);

/// A row whose cells are read by column name.
pub(crate) struct Cells(pub AnyRow);

impl Cells {
    pub fn int(&self, column: &str) -> Result<i64> {
        Ok(self.0.try_get(column)?)
    }

    pub fn maybe_int(&self, column: &str) -> Result<Option<i64>> {
        Ok(self.0.try_get(column)?)
    }

    pub fn text<T: From<String>>(&self, column: &str) -> Result<T> {
        Ok(unescape(self.0.try_get(column)?).into())
    }

    pub fn maybe_text<T: From<String>>(&self, column: &str) -> Result<Option<T>> {
        Ok(self.0.try_get::<Option<String>, _>(column)?.map(|text| unescape(text).into()))
    }

    pub fn user(&self, column: &str) -> Result<User> {
        Ok(User::from_key(&self.text::<String>(column)?))
    }

    pub fn word<T: FromStr<Err = serde::de::value::Error>>(&self, column: &str) -> Result<T> {
        self.maybe_word(column)?.ok_or_else(|| sqlx::Error::ColumnNotFound(column.into()).into())
    }

    pub fn maybe_word<T: FromStr<Err = serde::de::value::Error>>(&self, column: &str) -> Result<Option<T>> {
        let word = self.maybe_text::<String>(column)?.map(|word| word.parse()).transpose();
        word.map_err(|source| sqlx::Error::ColumnDecode { index: column.into(), source: Box::new(source) }.into())
    }
}

// PostgreSQL's text cannot hold NUL, so NUL and the escape character itself are stored as two characters each.
fn escape(text: &str) -> Cow<'_, str> {
    if text.contains('\0') || text.contains('\u{1}') {
        text.replace('\u{1}', "\u{1}1").replace('\0', "\u{1}0").into()
    } else {
        text.into()
    }
}

fn unescape(text: String) -> String {
    if text.contains('\u{1}') { text.replace("\u{1}0", "\0").replace("\u{1}1", "\u{1}") } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_mix_of_special_characters_survives_escaping() {
        let alphabet = ['\0', '\u{1}', '0', '1'];
        for code in 0..4usize.pow(5) {
            let text: String = (0..5).map(|place| alphabet[code >> (2 * place) & 3]).collect();
            let stored = escape(&text).into_owned();
            assert!(!stored.contains('\0'));
            assert_eq!(unescape(stored), text);
        }
    }
}
