// Keeps printable text as text in a markup language or a shell.
#pragma once

#include <string>
#include <string_view>

namespace launchgate::cli {

// For XML and HTML, in an element or an attribute.
std::string XmlEscaped(std::string_view text);

// As code in a line or a table of Markdown, where it can be no link, mention or markup.
std::string MarkdownCode(std::string_view text);

// As one word of a shell command, in quotes if it needs them.
std::string ShellWord(std::string_view text);

}  // namespace launchgate::cli
