package page

import (
	"errors"
	"fmt"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"
)

const (
	// largestForm bounds what a form has besides its files.
	largestForm      = 1 << 20
	defaultMaxUpload = 10 << 20
	// largestDrain bounds what is read and dropped of a form that is refused. A browser that is still sending shows no answer.
	largestDrain = 256 << 20

	multipartForm = "multipart/form-data"
	encodedForm   = "application/x-www-form-urlencoded"
)

var (
	formTooLarge = &refusal{http.StatusRequestEntityTooLarge, "The form is too large. The limit for its text is 1 MiB."}
	lineBreaks   = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

func encoding(r *http.Request) string {
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	return kind
}

// largestBody returns how much of a request may be read.
func largestBody(r *http.Request, maxUpload int64) int64 {
	if encoding(r) == multipartForm {
		return largestForm + maxUpload
	}
	return largestForm
}

// readForm fills r.PostForm and r.MultipartForm. The caller must remove the files of the latter, even after a refusal.
func readForm(r *http.Request, maxUpload int64) *refusal {
	tooLarge := formTooLarge
	var err error
	switch encoding(r) {
	case encodedForm:
		err = r.ParseForm()
	case multipartForm:
		tooLarge, err = filesTooLarge(maxUpload), r.ParseMultipartForm(defaultMaxUpload)
	default:
		return &refusal{http.StatusUnsupportedMediaType, "A command is a form with the default encoding, or with " + multipartForm + "."}
	}
	if _, cut := errors.AsType[*http.MaxBytesError](err); cut {
		return tooLarge
	} else if err != nil {
		return &refusal{http.StatusBadRequest, "The form cannot be read."}
	} else if uploaded(r) > maxUpload {
		return tooLarge
	}

	size := 0
	for _, values := range r.PostForm {
		for i, value := range values {
			if !utf8.ValidString(value) {
				return &refusal{http.StatusBadRequest, "The form is not in UTF-8."}
			}
			values[i] = lineBreaks.Replace(value)
			size += len(value)
		}
	}
	if size > largestForm {
		return formTooLarge
	}
	return nil
}

func uploaded(r *http.Request) (size int64) {
	if r.MultipartForm == nil {
		return 0
	}
	for _, files := range r.MultipartForm.File {
		for _, file := range files {
			size += file.Size
		}
	}
	return size
}

func filesTooLarge(limit int64) *refusal {
	size := fmt.Sprintf("%d bytes", limit)
	if limit%(1<<20) == 0 {
		size = fmt.Sprintf("%d MiB", limit>>20)
	}
	return &refusal{http.StatusRequestEntityTooLarge, "The files are too large. The limit is " + size + " in all."}
}
