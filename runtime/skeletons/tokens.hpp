// Just enough of OpenCL C's tokens to find declarations in a text.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace clcl::skeletons {

/// A word, a literal, a whole directive, or any other single character. It points into the text.
using Token = std::string_view;
using Tokens = std::span<const Token>;

/// The text's tokens, without white space and comments.
std::vector<Token> tokenize(std::string_view text);
/// The text's tokens, without white space, comments and directives.
std::vector<Token> code_tokens(std::string_view text);
std::vector<Token> without_attributes(Tokens tokens);

bool is_word(Token token);
inline bool is_directive(Token token) { return token[0] == '#'; }
bool among(Token token, std::initializer_list<Token> words);
/// The position after the token at `at`, or after the brackets that it opens.
std::size_t after(Tokens tokens, std::size_t at);

} // namespace clcl::skeletons
