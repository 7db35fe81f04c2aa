; The Windows installer, for the current user alone. windows.py defines the names in capitals.
; It removes only files that it installed, each by name, and never goes near the folder that holds the lab.

!ifdef SIGNED_NSIS
  !define /redef NSISDIR "${SIGNED_NSIS}"
!endif

; NSIS for Windows comes with 32-bit installers only, and Wine may run only 64-bit ones.
!if /FileExists "${NSISDIR}/Stubs/lzma_solid-amd64-unicode"
  Target amd64-unicode
!else
  Target x86-unicode
!endif

!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh
!include x64.nsh

!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\OvScreen"
!define UNINSTALLER "Uninstall OvScreen.exe"
!define EXIT_REFUSED 2

Name "OvScreen"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\OvScreen"
InstallDirRegKey HKCU "${ENTRY}" "InstallLocation"
RequestExecutionLevel user
ManifestDPIAware true
SetCompressor /SOLID lzma
SetCompressorDictSize 64 ; wide enough to see that the two programs hold the same modules
AllowSkipFiles off
BrandingText "OvScreen ${VERSION}"

VIProductVersion "${VERSION_NUMBERS}"
VIAddVersionKey ProductName "OvScreen"
VIAddVersionKey ProductVersion "${VERSION}"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey FileDescription "OvScreen installer"
VIAddVersionKey LegalCopyright "See ${NOTICES}"

!ifdef SIGN
  !finalize '${SIGN} "%1"' = 0
  !uninstfinalize '${SIGN} "%1"' = 0
!endif

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_WELCOMEPAGE_TITLE "Install OvScreen ${VERSION}"
!define MUI_WELCOMEPAGE_TEXT "OvScreen will be installed for your account, and needs no administrator.$\n$\n\
  It takes the place of any other version. Your lab's data stay as they are.$\n$\n\
  OvScreen is not a certified medical device."
!define MUI_FINISHPAGE_RUN "$INSTDIR\${WINDOWED}.exe"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "OvScreen will be removed. Your lab's data and backups stay where they are."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro Refuse REASON
  MessageBox MB_OK|MB_ICONSTOP "${REASON}" /SD IDOK
  SetErrorLevel ${EXIT_REFUSED}
  Quit
!macroend

; A running program cannot be opened for writing.
!macro WaitUntilClosed PROGRAM
  ${DoWhile} ${FileExists} "${PROGRAM}"
    ClearErrors
    FileOpen $0 "${PROGRAM}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${IfNot} ${Cmd} 'MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "Close OvScreen, then choose Retry." /SD IDCANCEL IDRETRY'
      SetErrorLevel ${EXIT_REFUSED}
      Quit
    ${EndIf}
  ${Loop}
!macroend

Function .onInit
  ${IfNot} ${RunningX64}
  ${OrIfNot} ${AtLeastBuild} 17763
    !insertmacro Refuse "OvScreen needs 64-bit Windows 10, version 1809 or later."
  ${EndIf}
FunctionEnd

Section
  ; Only the old version's uninstaller knows which files are its own.
  ReadRegStr $1 HKCU "${ENTRY}" "InstallLocation"
  ${If} $1 == ""
    StrCpy $1 $INSTDIR
  ${EndIf}
  ${If} ${FileExists} "$1\${UNINSTALLER}"
    !insertmacro WaitUntilClosed "$1\${WINDOWED}.exe"
    !insertmacro WaitUntilClosed "$1\${CONSOLE}.exe"
    DetailPrint "Removing the version that is installed"
    ClearErrors
    ExecWait '"$1\${UNINSTALLER}" /S _?=$1' $2
    ${If} ${Errors}
    ${OrIf} $2 != 0
      !insertmacro Refuse "The version that is installed could not be removed. Restart the computer, and try again."
    ${EndIf}
    Delete "$1\${UNINSTALLER}"
  ${EndIf}

  ; The uninstaller and its entry come first, so that an installation that is cut short can still be removed.
  SetOutPath $INSTDIR
  ClearErrors
  WriteUninstaller "$INSTDIR\${UNINSTALLER}"
  ${If} ${Errors}
    !insertmacro Refuse "OvScreen cannot be installed in $INSTDIR, as you may not write there."
  ${EndIf}
  WriteRegStr HKCU "${ENTRY}" "DisplayName" "OvScreen"
  WriteRegStr HKCU "${ENTRY}" "DisplayVersion" "${VERSION}"
  WriteRegStr HKCU "${ENTRY}" "DisplayIcon" "$INSTDIR\${WINDOWED}.exe"
  WriteRegStr HKCU "${ENTRY}" "InstallLocation" "$INSTDIR"
  WriteRegStr HKCU "${ENTRY}" "UninstallString" '"$INSTDIR\${UNINSTALLER}"'
  WriteRegStr HKCU "${ENTRY}" "QuietUninstallString" '"$INSTDIR\${UNINSTALLER}" /S'
  WriteRegDWORD HKCU "${ENTRY}" "EstimatedSize" ${KIBIBYTES}
  WriteRegDWORD HKCU "${ENTRY}" "NoModify" 1
  WriteRegDWORD HKCU "${ENTRY}" "NoRepair" 1

  File /r "${FOLDER}\*"
  CreateShortcut "$SMPROGRAMS\OvScreen.lnk" "$INSTDIR\${WINDOWED}.exe"
SectionEnd

Section Uninstall
  !insertmacro WaitUntilClosed "$INSTDIR\${WINDOWED}.exe"
  !insertmacro WaitUntilClosed "$INSTDIR\${CONSOLE}.exe"
  !include /CHARSET=UTF8 "${REMOVALS}"
  Delete "$SMPROGRAMS\OvScreen.lnk"
  DeleteRegKey HKCU "${ENTRY}"
  Delete "$INSTDIR\${UNINSTALLER}"
  RMDir $INSTDIR
SectionEnd
