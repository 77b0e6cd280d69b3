import{a,b,c}from"./chunk-PRTOEX7P.js";import"./chunk-HCR5RNOQ.js";export{b as Spare,a as canKeepSpare,c as prepare};
