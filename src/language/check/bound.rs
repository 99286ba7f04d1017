//! Arithmetic on upper bounds that may depend on numbers that are not known before the run.

use std::collections::BTreeMap;
use std::fmt;

/// An upper bound on a number of agent calls, such as `8` or `2 + 6 × items(work)`.
///
/// It is a polynomial, whose variables are the numbers that only the run will know. The default
/// value is zero.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct CallBound {
    /// The coefficient of each sorted product of variables. The empty product is the constant.
    terms: BTreeMap<Vec<String>, u64>,
}

impl CallBound {
    pub(super) fn constant(number: u64) -> Self {
        let mut bound = Self::default();
        if number > 0 {
            bound.terms.insert(Vec::new(), number);
        }
        bound
    }

    pub(super) fn variable(name: String) -> Self {
        Self {
            terms: BTreeMap::from([(vec![name], 1)]),
        }
    }

    /// Returns the bound as a number, if it has no variables.
    pub fn as_number(&self) -> Option<u64> {
        let is_constant = self.terms.keys().all(Vec::is_empty);
        is_constant.then(|| self.terms.values().sum())
    }

    pub(super) fn term_count(&self) -> usize {
        self.terms.len()
    }

    pub(super) fn plus(self, other: &Self) -> Self {
        self.combine_terms(other, u64::saturating_add)
    }

    /// Returns a bound that is at least as large as both, whatever the variables turn out to be.
    pub(super) fn max(self, other: &Self) -> Self {
        self.combine_terms(other, u64::max)
    }

    pub(super) fn times(&self, other: &Self) -> Self {
        let mut product = Self::default();
        for (left_variables, left) in &self.terms {
            for (right_variables, right) in &other.terms {
                let mut variables = [left_variables.as_slice(), right_variables].concat();
                variables.sort();
                let coefficient = product.terms.entry(variables).or_default();
                *coefficient = coefficient.saturating_add(left.saturating_mul(*right));
            }
        }
        product
    }

    fn combine_terms(mut self, other: &Self, combine: fn(u64, u64) -> u64) -> Self {
        for (variables, other_coefficient) in &other.terms {
            let coefficient = self.terms.entry(variables.clone()).or_default();
            *coefficient = combine(*coefficient, *other_coefficient);
        }
        self
    }
}

impl fmt::Display for CallBound {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.terms.is_empty() {
            return formatter.write_str("0");
        }
        let mut terms = Vec::new();
        for (variables, coefficient) in &self.terms {
            let mut factors = variables.clone();
            if *coefficient != 1 || variables.is_empty() {
                factors.insert(0, coefficient.to_string());
            }
            terms.push(factors.join(" × "));
        }
        formatter.write_str(&terms.join(" + "))
    }
}
