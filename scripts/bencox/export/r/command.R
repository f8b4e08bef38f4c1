# ---- Rscript ----

USAGE <- c(
  "usage: Rscript MODEL.R PATIENTS.csv [--years 5 10] [--output RISKS.csv] [--id COLUMN]",
  "         [--allow-missing-genes] [--standardise cohort|model] [--transform none|log2|log_cpm]",
  "         [--decimal MARK]"
)

parse_arguments <- function(words) {
  words <- unlist(lapply(words, function(word) {
    if (grepl("^--[a-z-]+=", word)) c(sub("=.*", "", word), sub("^[^=]*=", "", word)) else word
  }))
  options <- list()
  while (length(words)) {
    word <- sub("^--standardize$", "--standardise", words[1])
    words <- words[-1]
    if (word == "--allow-missing-genes") {
      options$allow_missing_genes <- TRUE
    } else if (word == "--years") {
      numbers <- suppressWarnings(as.numeric(words))
      taken <- seq_len(match(NA, c(numbers, NA)) - 1)
      if (!length(taken)) refuse("--years takes numbers, as in --years 5 10.")
      options$years <- numbers[taken]
      words <- words[-taken]
    } else if (word %in% c("--output", "--id", "--standardise", "--transform", "--decimal")) {
      if (!length(words)) refuse(word, " needs a value.")
      options[[substring(word, 3)]] <- words[1]
      words <- words[-1]
    } else if (startsWith(word, "-") || !is.null(options$data)) {
      refuse("'", as_text(word), "' is not understood.\n", paste(USAGE, collapse = "\n"))
    } else {
      options$data <- word
    }
  }
  if (is.null(options$data)) refuse("name a file of patients.\n", paste(USAGE, collapse = "\n"))
  options
}

write_risks <- function(risks, path) {
  if (is.null(path)) return(write_table(risks, "\t", stdout()))
  connection <- tryCatch(file(path, "wb"), warning = function(problem) {
    refuse("cannot write ", as_text(path), ". Check that its folder exists.")
  })
  on.exit(close(connection))
  write_table(risks, if (grepl("[.]csv$", path, ignore.case = TRUE)) "," else "\t", connection)
}

check_output <- function(path, inputs) {
  if (is.null(path)) return()
  if (normalizePath(path, mustWork = FALSE) %in% normalizePath(inputs, mustWork = FALSE)) {
    refuse(as_text(path), " is one of this command's other files. Choose another name.")
  }
  if (grepl("[.](xlsx?|parquet)$", path, ignore.case = TRUE)) {
    refuse("this script writes only text. End --output in .csv or .tsv.")
  }
}

# Returns the exit status.
main <- function(predict, words) {
  say <- function(kind, condition) {
    writeLines(paste0(kind, ": ", conditionMessage(condition)), stderr(), useBytes = TRUE)
  }
  run <- function() {
    if (any(words %in% c("-h", "--help"))) return(writeLines(USAGE))
    options <- parse_arguments(words)
    script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
    check_output(options$output, c(options$data, gsub("~+~", " ", script, fixed = TRUE)))
    risks <- do.call(predict, options[names(options) != "output"])
    write_risks(risks, options$output)
  }
  tryCatch({
    withCallingHandlers(run(), warning = function(condition) {
      say("Warning", condition)
      invokeRestart("muffleWarning")
    })
    0
  }, error = function(condition) {
    say("Error", condition)
    1
  })
}
