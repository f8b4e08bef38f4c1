# ---- Text and numbers, the same in every locale ----

refuse <- function(...) stop(simpleError(paste0(...)))
caution <- function(...) warning(simpleWarning(paste0(...)))

listing <- function(names, most = 12) {
  rest <- if (length(names) > most) paste(" and", length(names) - most, "more") else ""
  paste0(paste0("'", utils::head(names, most), "'", collapse = ", "), rest)
}

rounded <- function(x, digits = 0) formatC(x, format = "f", digits = digits, big.mark = ",",
                                           decimal.mark = ".")

as_text <- function(x) {
  # as.character would write the id 100000 as 1e+05.
  text <- if (is.numeric(x)) sprintf("%.15g", x) else as.character(x)
  text[is.na(x)] <- ""
  # In the C locale, read.csv leaves UTF-8 unmarked, and enc2utf8 would garble an id or a name.
  unmarked <- Encoding(text) == "unknown" & validUTF8(text)
  if (any(unmarked)) Encoding(text)[unmarked] <- "UTF-8"
  trimws(enc2utf8(text), whitespace = "[ \t\r\n\u00a0]")
}

# Names match whatever their case and padding.
name_key <- function(names) tolower(gsub("[ \t\r\n\u00a0]+", " ", as_text(names)))

# One key for a label's spellings: 1:POSITIVE and positive, 3.0 and 3, TRUE and yes.
label_key <- function(labels) {
  key <- sub("^[0-9]+: ?([^0-9 ])", "\\1", name_key(labels))
  key <- sub("^([+-]?[0-9]+)[.,]0+$", "\\1", key)
  key[key == "true"] <- "yes"
  key[key == "false"] <- "no"
  key
}

is_missing <- function(cells, model) name_key(cells) %in% model$words$missing

# NA where a value is missing. `place(row)` names a cell for an error.
as_numbers <- function(cells, place, model, decimal) {
  if (is.numeric(cells)) {
    values <- as.double(cells)
    wrong <- which(abs(values) >= model$limits$largest)
  } else {
    cells <- as_text(cells)
    plain <- gsub("\u2212", "-", cells)
    if (decimal == ",") plain <- chartr(",.", ".,", plain)
    # as.numeric alone would also take 0x1A and 1e.
    is_number <- grepl("^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$", plain)
    values <- rep(NA_real_, length(cells))
    values[is_number] <- as.numeric(plain[is_number])
    wrong <- which(!is_number | abs(values) >= model$limits$largest)
    wrong <- wrong[!is_missing(cells[wrong], model)]
  }
  if (length(wrong)) {
    cell <- as_text(cells[wrong[1]])
    fix <- "Correct it, or leave it empty if it is missing."
    if (grepl("^[-+0-9]*[.,][0-9.,]+$", cell)) {
      fix <- paste0("The decimal mark is taken to be '", decimal, "'. Remove thousands ",
                    "separators, or declare the mark with `decimal`.")
    }
    refuse(place(wrong[1]), ": '", substr(cell, 1, 40), "' is not a finite number. ", fix)
  }
  values
}

# Base64 of little-endian floating-point numbers, with the last dimension varying fastest.
unpack <- function(lines, size, dim) {
  digit <- integer(127)
  digit[utf8ToInt(paste(c(LETTERS, letters, 0:9, "+", "/"), collapse = ""))] <- 0:63
  bytes <- unlist(lapply(lines, function(line) {
    word <- colSums(matrix(digit[utf8ToInt(line)], 4) * 64^(3:0))
    as.raw(rbind(word %/% 65536, word %/% 256 %% 256, word %% 256))
  }))
  values <- readBin(c(raw(), bytes), "double", prod(dim), size, endian = "little")
  if (length(values) != prod(dim)) refuse("This script is damaged. Export the model again.")
  if (length(dim) == 1) values else aperm(array(values, rev(dim)))
}
