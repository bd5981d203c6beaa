//! What can be told of an expression without a record.

use cel::common::ast::{Expr, LiteralValue, operators};

use super::WHOLE;

#[derive(Default)]
pub(super) struct Survey {
    pub has_loop: bool,
    /// Its levels of nesting.
    pub depth: usize,
    /// The fields that it asks `has` of.
    pub optional: Vec<String>,
    /// The fields that it compares with a number or a boolean, which no text equals.
    pub not_text: Vec<String>,
}

impl Survey {
    /// Takes in one node of the tree.
    pub(super) fn note(&mut self, node: &Expr) {
        use operators::{EQUALS, GREATER, GREATER_EQUALS, IN, LESS, LESS_EQUALS, NOT_EQUALS};
        match node {
            Expr::Comprehension(_) => self.has_loop = true,
            Expr::Select(select)
                if select.test && select.operand.expr == Expr::Ident(WHOLE.into()) =>
            {
                self.optional.push(select.field.clone());
            }
            Expr::Call(call)
                if [
                    EQUALS,
                    NOT_EQUALS,
                    LESS,
                    LESS_EQUALS,
                    GREATER,
                    GREATER_EQUALS,
                    IN,
                ]
                .contains(&&*call.func_name) =>
            {
                for (a, b) in call.args.iter().zip(call.args.iter().rev()) {
                    if let (Expr::Ident(name), true) = (&a.expr, has_no_text(&b.expr)) {
                        self.not_text.push(name.clone());
                    }
                }
            }
            _ => {}
        }
    }
}

fn has_no_text(node: &Expr) -> bool {
    match node {
        Expr::Literal(literal) => !matches!(literal, LiteralValue::String(_) | LiteralValue::Null),
        Expr::List(list) => list.elements.iter().any(|item| has_no_text(&item.expr)),
        _ => false,
    }
}
