# ---- Reading and writing tables of text ----

file_text <- function(path, origin) {
  if (!file.exists(path) || dir.exists(path)) refuse("cannot read ", origin, ". Check the path.")
  # readChar stops at a zero byte, as of UTF-16 or a workbook, and the text is then too short.
  text <- suppressWarnings(readChar(path, file.size(path), useBytes = TRUE))
  if (!validUTF8(text) || nchar(text, "bytes") < file.size(path)) {
    refuse(origin, " is not text in UTF-8. Save it as CSV, in UTF-8.")
  }
  Encoding(text) <- "UTF-8"
  gsub("\r\n?", "\n", sub("^\ufeff", "", text))
}

# Every cell, and its row. read.csv would change names, and join rows at a stray quotation mark.
split_cells <- function(text, separator) {
  text <- paste0(text, "\n")
  cell <- sprintf('(?: *"(?:[^"]++|"")*+" *|[^%s\n]*)[%s\n]', separator, separator)
  starts <- gregexpr(cell, text, perl = TRUE, useBytes = TRUE)[[1]]
  ends <- starts + attr(starts, "match.length") - 1
  closes_row <- charToRaw(text)[ends] == charToRaw("\n")
  Encoding(text) <- "bytes"
  cells <- substring(text, starts, ends - 1)
  Encoding(cells) <- "UTF-8"
  quoted <- grepl('^ *".*" *$', cells)
  cells[quoted] <- gsub('""', '"', sub('^ *"(.*)" *$', "\\1", cells[quoted]))
  list(cells = cells, row = cumsum(c(1, utils::head(closes_row, -1))))
}

read_table <- function(path, origin) {
  text <- sub("^\n+", "", file_text(path, origin))
  first <- charToRaw(gsub('"[^"]*"', "", sub("(?s)\n.*", "", text, perl = TRUE)))
  separators <- c(",", "\t", ";")
  counts <- vapply(separators, function(own) sum(first == charToRaw(own)), 0)
  separator <- separators[which.max(counts)]
  found <- split_cells(text, separator)
  rows <- Filter(function(row) any(nzchar(row)), split(found$cells, found$row))
  if (length(rows) < 2) refuse(origin, " has no patients below its header.")
  header <- rows[[1]]
  rows <- rows[-1]
  # write.table gives its row names no heading.
  if (all(lengths(rows) == length(header) + 1) && nzchar(utils::tail(rows[[1]], 1))) {
    header <- c("", header)
  }
  if (length(ragged <- which(lengths(rows) != length(header)))) {
    refuse(origin, ", row ", names(rows)[ragged[1]], " has ", length(rows[[ragged[1]]]),
           " cells, and the header has ", length(header), ". Quote cells that hold a separator.")
  }
  cells <- matrix(unlist(rows, use.names = FALSE), ncol = length(header), byrow = TRUE)
  has_mark <- function(mark) any(grepl(sprintf("^[+-]?[0-9]*[%s][0-9]+$", mark), cells))
  list(origin = origin, header = as_text(header), rows = names(rows),
       columns = lapply(seq_along(header), function(j) cells[, j]),
       decimal = if (separator == ";" && has_mark(",") && !has_mark(".")) "," else ".")
}

table_of <- function(data) {
  if (is.character(data) && length(data) == 1 && !is.matrix(data)) {
    return(read_table(data, as_text(data)))
  }
  if (is.matrix(data)) data <- as.data.frame(data, stringsAsFactors = FALSE)
  if (!is.data.frame(data)) refuse("`data` must be a data frame, or the path of a CSV file.")
  if (!nrow(data)) refuse("the data frame has no patients.")
  list(origin = "the data frame", header = as_text(names(data)), rows = seq_len(nrow(data)),
       columns = unname(as.list(data)), decimal = ".", row_names = row.names(data))
}

write_table <- function(table, separator, connection) {
  as_cells <- function(column) {
    if (is.numeric(column)) return(ifelse(is.na(column), "", sprintf("%.8g", column)))
    column <- sub("^([-=+@\t\r])", "'\\1", column)  # or a spreadsheet would run it
    ifelse(grepl('[,;\t\r\n"]', column), paste0('"', gsub('"', '""', column), '"'), column)
  }
  rows <- do.call(paste, c(unname(lapply(table, as_cells)), sep = separator))
  writeLines(c(paste(names(table), collapse = separator), rows), connection, useBytes = TRUE)
}
