import{l as a}from"./chunk-BWLWVQKI.js";import"./chunk-W6NQJJK6.js";import"./chunk-IGVK5GWM.js";export{a as Approvals};
