//! Finding the rule for a request.

use std::collections::HashMap;
use std::fmt;

use axum::extract::MatchedPath;
use http::Method;
use http::request::Parts;

use super::Rule;

/// A path template without the names of its parameters, for one method or all.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Route {
    method: Option<Method>,
    /// Empty for all the paths that match no template, so that inventing paths gains nothing.
    template: String,
}

impl Route {
    fn parse(text: &str) -> Result<Self, String> {
        let (method, template) = text.split_at(text.find('/').ok_or("a path starts with `/`")?);
        let method = match method.trim().to_ascii_uppercase().as_str() {
            "" | "*" => None,
            name => Some(name.parse().map_err(|_| format!("`{name}` is not one method"))?),
        };
        if method.is_some() && !text[..text.len() - template.len()].ends_with(char::is_whitespace) {
            return Err("a path starts with `/`, after a space if there is a method".to_owned());
        }
        if template.contains("/:") || template.contains("/*") {
            return Err("write parameters as `{id}` and `{*rest}`".to_owned());
        }
        Ok(Self { method, template: unnamed(template.trim_end()) })
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.method.as_ref().map_or("", Method::as_str), self.template)
    }
}

/// Lets a rule for `/posts/{id}` find the route `/posts/{post_id}`.
fn unnamed(mut template: &str) -> String {
    let mut plain = String::with_capacity(template.len());
    while let Some((before, rest)) = template.split_once('{') {
        let (written, after) = match (rest.strip_prefix('{'), rest.split_once('}')) {
            (Some(after), _) => ("{{", after),
            (None, Some((name, after))) if name.starts_with('*') => ("{*_}", after),
            (None, Some((_, after))) => ("{_}", after),
            (None, None) => break,
        };
        plain.extend([before, written]);
        template = after;
    }
    plain + template
}

#[derive(Debug, Default)]
pub(super) struct Routes {
    /// `None` exempts the route.
    rules: HashMap<Route, Option<Rule>>,
    /// For requests that no axum router has matched.
    templates: matchit::Router<String>,
    pub(super) default: Option<Rule>,
}

impl Routes {
    pub(super) fn add(&mut self, route: &str, rule: Option<Rule>) -> Result<(), String> {
        let route = Route::parse(route)?;
        let template = &route.template;
        if !self.rules.keys().any(|known| known.template == *template) {
            self.templates.insert(template, template.clone()).map_err(|error| error.to_string())?;
        }
        match self.rules.insert(route, rule) {
            None => Ok(()),
            Some(_) => Err("it has a rule already; add another layer for a second one".to_owned()),
        }
    }

    pub(super) fn find(&self, request: &Parts) -> Option<(Route, &Rule)> {
        let template = match request.extensions.get::<MatchedPath>() {
            Some(matched) => unnamed(matched.as_str()),
            None => {
                self.templates.at(request.uri.path()).map_or(String::new(), |at| at.value.clone())
            }
        };
        let mut route = Route { method: None, template };
        // A GET handler also answers HEAD.
        let implied = (request.method == Method::HEAD).then_some(Method::GET);
        for method in [Some(request.method.clone()), implied, None] {
            route.method = method;
            if let Some(rule) = self.rules.get(&route) {
                return Some((route, rule.as_ref()?));
            }
        }
        Some((route, self.default.as_ref()?))
    }
}
